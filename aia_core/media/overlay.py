"""Change a rectangle of a frame and leave every other sample as it was decoded."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import av
import cv2
import numpy as np
from av.video.reformatter import ColorRange, Colorspace

from aia_core.media.clip import rgb_of
from aia_core.ops.arrays import Bytes, Floats

BT709 = 1
"""FFmpeg's code for BT.709, as a matrix, as primaries and as a transfer function."""

_RED_AND_BLUE = {BT709: (0.2126, 0.0722), 4: (0.30, 0.11), 7: (0.212, 0.087), 9: (0.2627, 0.0593)}
_BT601 = (0.299, 0.114)  # FFmpeg reads untagged video this way too.


@dataclass(frozen=True)
class Overlay:
    """A rectangle wholly inside the frame, before and after: both (h, w, 3) RGB."""

    x: int
    y: int
    before: Bytes
    after: Bytes

    @property
    def region(self) -> tuple[slice, slice]:
        return slice(self.y, self.y + self.after.shape[0]), slice(self.x, self.x + self.after.shape[1])


def overlaid_rgb(picture: av.VideoFrame, overlays: Sequence[Overlay]) -> Bytes:
    rgb = rgb_of(picture).copy()
    for overlay in overlays:
        rgb[overlay.region] = overlay.after
    return rgb


def overlaid_yuv(picture: av.VideoFrame, overlays: Sequence[Overlay]) -> av.VideoFrame:
    """The frame as 8-bit YUV, with each overlay's difference added to it.

    A round trip through RGB would shift the colour of the whole frame by a level or two.
    4:2:0 cannot hold an odd width or height, so such frames become 4:4:4.
    """
    subsampled = picture.width % 2 == 0 and picture.height % 2 == 0
    layout = "yuv420p" if subsampled else "yuv444p"
    from_rgb = picture.format.is_rgb or picture.format.has_palette
    if from_rgb:
        picture, overlays = av.VideoFrame.from_ndarray(overlaid_rgb(picture, overlays), format="rgb24"), ()
        base = picture.reformat(format=layout, dst_colorspace=Colorspace.ITU709, dst_color_range=ColorRange.MPEG)
    else:
        base = picture.reformat(format=layout, src_color_range=picture.color_range, dst_color_range=picture.color_range)
    result = av.VideoFrame(base.width, base.height, layout)
    result.colorspace, result.color_range = BT709 if from_rgb else picture.colorspace, base.color_range
    result.color_primaries = BT709 if from_rgb else picture.color_primaries
    result.color_trc = BT709 if from_rgb else picture.color_trc
    planes = _planes(result)
    for plane, original in zip(planes, _planes(base), strict=True):
        plane[:] = original
    matrix = _yuv_matrix(result.colorspace, result.color_range)
    for overlay in overlays:
        change = cv2.subtract(overlay.after, overlay.before, dtype=cv2.CV_32F)
        _add(planes[0], overlay.x, overlay.y, cv2.transform(change, matrix[:1]))
        x, y = overlay.x, overlay.y
        if subsampled:
            rows, columns = change.shape[:2]
            change = cv2.copyMakeBorder(change, y % 2, (y + rows) % 2, x % 2, (x + columns) % 2, cv2.BORDER_CONSTANT)
            change, x, y = cv2.resize(change, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA), x // 2, y // 2
        for plane, row in zip(planes[1:], matrix[1:], strict=True):
            _add(plane, x, y, cv2.transform(change, row[None]))
    return result


def _planes(picture: av.VideoFrame) -> list[Bytes]:
    return [np.frombuffer(memoryview(p), np.uint8).reshape(p.height, -1)[:, : p.width] for p in picture.planes]


@functools.cache
def _yuv_matrix(colorspace: int, color_range: int) -> Floats:
    red, blue = _RED_AND_BLUE.get(colorspace, _BT601)
    luma = np.array([red, 1 - red - blue, blue])
    matrix = np.stack([luma, ([0, 0, 1] - luma) / (2 - 2 * blue), ([1, 0, 0] - luma) / (2 - 2 * red)])
    return matrix if color_range == ColorRange.JPEG else matrix * np.array([[219], [224], [224]]) / 255


def _add(plane: Bytes, x: int, y: int, change: Floats) -> None:
    window = plane[y : y + change.shape[0], x : x + change.shape[1]]
    window[:] = cv2.add(window, change, dtype=cv2.CV_8U)
