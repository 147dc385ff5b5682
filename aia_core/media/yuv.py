"""Frames for a YUV encoder. A round trip through RGB would shift a whole frame by a level or two, so none makes one."""

import functools
from collections.abc import Sequence
from typing import Any

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange, Colorspace
from numpy.typing import NDArray

from aia_core.media.overlay import Overlay, stored_change
from aia_core.media.samples import Samples, alpha_of, as_type, depth_of, frame_of, planes_of, samples_of
from aia_core.media.transfer import DISPLAY, WHITE, transfer_tagged
from aia_core.ops.arrays import Bytes, Floats

BT709, BT2020 = 1, 9
"""FFmpeg's codes, as a matrix and as primaries, and for BT.709 as a transfer function too."""

_RED_AND_BLUE = {BT709: (0.2126, 0.0722), 4: (0.30, 0.11), 7: (0.212, 0.087), BT2020: (0.2627, 0.0593)}
_BT601 = (0.299, 0.114)  # FFmpeg reads untagged video this way too.


def overlaid_yuv(
    real: av.VideoFrame, overlays: Sequence[Overlay], layout: str, *, limited: bool = False, exact: bool = False
) -> av.VideoFrame:
    """A YUV frame in the planar `layout`, with its own tags, and with each overlay's change added to it.

    With `limited`, full range is converted. With `exact`, no chroma changes that a pixel outside the matte is made of.
    """
    levels = ColorRange.MPEG if limited and real.color_range == ColorRange.JPEG else real.color_range
    base = real.reformat(format=layout, src_color_range=real.color_range, dst_color_range=levels)
    result = _tagged(real.width, real.height, layout, real.colorspace, base.color_range)
    result.color_primaries, result.color_trc = real.color_primaries, real.color_trc
    planes, depth = planes_of(result), depth_of(result.format)
    for plane, original in zip(planes, planes_of(base), strict=True):
        plane[:] = original
    if len(planes) == 4 and depth_of(real.format) != depth:
        _set_alpha(result, alpha_of(real))
    hdr = samples_of(real) if overlays and transfer_tagged(real.color_trc) is not DISPLAY else None
    matrix = _matrix(result.colorspace, result.color_range, depth)
    for overlay in overlays:
        change = stored_change(hdr.cut(overlay.region), overlay) / WHITE if hdr else overlay.change(depth > 8) / 255
        luma, *chroma = cv2.split(cv2.transform(change, matrix))
        _add(planes[0], overlay.x, overlay.y, luma, depth)
        for plane, part in zip(planes[1:3], chroma, strict=True):
            _add(plane, *_subsampled(part, overlay, result.format, exact), depth)
        if overlay.matte is None and len(planes) == 4:
            planes[3][overlay.region] = 2**depth - 1
    return result


def yuv_from(samples: Samples, layout: str) -> av.VideoFrame:
    """RGB as limited-range BT.709, or BT.2020 if it is HDR."""
    (height, width), space = samples.colour.shape[:2], BT2020 if samples.transfer.tag else BT709
    if depth_of(av.VideoFormat(layout)) == 8:
        result = frame_of(samples).reformat(
            format=layout, dst_colorspace=Colorspace.ITU709, dst_color_range=ColorRange.MPEG
        )
    else:  # FFmpeg would put white at 943 of 1023, not at 940.
        result = _tagged(width, height, layout, space, ColorRange.MPEG)
        depth = depth_of(result.format)
        values = cv2.split(cv2.transform(as_type(samples.colour, np.float32), _matrix(space, ColorRange.MPEG, depth)))
        for plane, part, zero in zip(planes_of(result), values, (16, 128, 128), strict=False):
            plane[:] = np.rint(cv2.resize(part, plane.shape[::-1], interpolation=cv2.INTER_AREA) + (zero << depth - 8))
        if len(result.planes) == 4:
            _set_alpha(result, samples.alpha)
    result.colorspace = result.color_primaries = space
    result.color_trc = samples.transfer.tag or BT709
    return result


def grey_yuv(grey: Bytes, layout: str) -> av.VideoFrame:
    result = _tagged(grey.shape[1], grey.shape[0], layout, BT709, ColorRange.MPEG)
    (luma, blue, red), scale = planes_of(result), 2 ** (depth_of(result.format) - 8)
    luma[:] = cv2.LUT(grey, np.rint(np.linspace(16, 235, 256) * scale).astype(luma.dtype))
    blue[:] = red[:] = 128 * scale
    return result


def _tagged(width: int, height: int, layout: str, colorspace: int, color_range: int) -> av.VideoFrame:
    frame = av.VideoFrame(width, height, layout)
    frame.colorspace, frame.color_range = colorspace, color_range
    return frame


def _set_alpha(frame: av.VideoFrame, alpha: NDArray[Any] | None) -> None:
    opacity = 1.0 if alpha is None else as_type(alpha, np.float32)
    planes_of(frame)[3][:] = np.rint(opacity * (2 ** depth_of(frame.format) - 1))


@functools.cache
def _matrix(colorspace: int, color_range: int, depth: int) -> Floats:
    """From RGB in 0..1 to codes, without their offsets."""
    red, blue = _RED_AND_BLUE.get(colorspace, _BT601)
    luma = np.array([red, 1 - red - blue, blue])
    matrix = np.stack([luma, ([0, 0, 1] - luma) / (2 - 2 * blue), ([1, 0, 0] - luma) / (2 - 2 * red)])
    return matrix * (2**depth - 1 if color_range == ColorRange.JPEG else np.array([[219], [224], [224]]) << depth - 8)


def _subsampled(change: Floats, overlay: Overlay, layout: av.VideoFormat, exact: bool) -> tuple[int, int, Floats]:
    """The change on the chroma planes' grid, after its place there."""
    across, down = (4 // side for side in (layout.chroma_width(4), layout.chroma_height(4)))
    if across == down == 1:
        return overlay.x, overlay.y, change
    if exact:  # A decoder interpolates, so each sample reaches its neighbours' pixels too.
        inside = np.ones(change.shape, np.uint8) if overlay.matte is None else (overlay.matte > 0).astype(np.uint8)
        change = change * cv2.erode(inside, np.ones((4 * down + 1, 4 * across + 1), np.uint8), borderValue=0)
    (rows, columns), x, y = change.shape, overlay.x, overlay.y
    padding = y % down, -(y + rows) % down, x % across, -(x + columns) % across
    change = cv2.copyMakeBorder(change, *padding, cv2.BORDER_CONSTANT)
    return x // across, y // down, cv2.resize(change, None, fx=1 / across, fy=1 / down, interpolation=cv2.INTER_AREA)


def _add(plane: NDArray[Any], x: int, y: int, change: Floats, depth: int) -> None:
    window = plane[y : y + change.shape[0], x : x + change.shape[1]]
    window[:] = np.rint(window + change).clip(0, 2**depth - 1)
