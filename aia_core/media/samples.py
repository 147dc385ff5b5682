"""A whole frame as RGB and alpha at its own depth, and the ways from a decoded frame to that."""

from dataclasses import dataclass, replace
from typing import Any

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

from aia_core.media.transfer import DISPLAY, LINEAR, WHITE, Transfer, transfer_tagged
from aia_core.ops.arrays import Bytes, Floats

_GREY = 128  # What transparency is laid on, as in a photo.


@dataclass(frozen=True)
class Samples:
    """
    Attributes:
        colour: (H, W, 3) RGB: bytes, 16-bit codes, or floats if the transfer is `LINEAR`.
        alpha: (H, W) of the same type. Floats are premultiplied by it, as EXR has them, and the others are not.
        profile: The ICC profile of the file that they came from.
    """

    colour: NDArray[Any]
    alpha: NDArray[Any] | None = None
    transfer: Transfer = DISPLAY
    profile: bytes | None = None

    def cut(self, region: tuple[slice, slice]) -> "Samples":
        return replace(self, colour=self.colour[region], alpha=None if self.alpha is None else self.alpha[region])

    def interleaved(self) -> NDArray[Any]:
        """(H, W, 3 or 4)."""
        return np.ascontiguousarray(self.colour if self.alpha is None else np.dstack([self.colour, self.alpha]))

    def premultiplier(self) -> Floats | float:
        """What the colour has been multiplied by. Light with no alpha, such as a glow, counts as it is."""
        if self.transfer is not LINEAR or self.alpha is None:
            return 1.0
        return np.where(self.alpha > 1e-4, self.alpha, 1).astype(np.float32)[..., None]

    def straight(self) -> NDArray[Any]:
        """The colour as the transfer takes it: 16-bit codes, or light that is not premultiplied."""
        if self.transfer is LINEAR:
            return self.colour.astype(np.float32, copy=False) / self.premultiplier()
        return as_type(self.colour, np.uint16)

    def displayed(self, kind: type = np.uint16) -> "Samples":
        """As display values, in bytes or 16-bit codes."""
        colour = self.colour if self.transfer is DISPLAY else self.transfer.to_display(self.straight())
        alpha = None if self.alpha is None else as_type(self.alpha, kind)
        return Samples(as_type(colour, kind), alpha, DISPLAY, self.profile)

    def linear(self) -> "Samples":
        if self.transfer is LINEAR:
            return self
        light = self.transfer.light(self.straight())
        if self.alpha is None:
            return Samples(light, None, LINEAR)
        alpha = as_type(self.alpha, np.float32)
        return Samples(light * alpha[..., None], alpha, LINEAR)


def samples_from(pixels: NDArray[Any], transfer: Transfer = DISPLAY, profile: bytes | None = None) -> Samples:
    """From (H, W, 3 or 4)."""
    return Samples(pixels[..., :3], pixels[..., 3] if pixels.shape[2] == 4 else None, transfer, profile)


def white_of(kind: Any) -> int:
    return int(np.iinfo(kind).max) if np.issubdtype(kind, np.integer) else 1


def as_type(values: NDArray[Any], kind: Any) -> NDArray[Any]:
    """The same shares of white in another type, rounded and clipped if it holds integers."""
    if values.dtype == kind:
        return values
    return rounded(values.astype(np.float32) * (white_of(kind) / white_of(values.dtype)), kind)


def rounded(values: Floats, kind: Any) -> NDArray[Any]:
    if np.issubdtype(kind, np.integer):
        values = np.rint(values).clip(0, white_of(kind))
    return values.astype(kind)


def depth_of(layout: av.VideoFormat) -> int:
    return max(8, layout.components[0].bits)


def holds_alpha(layout: av.VideoFormat) -> bool:
    return layout.has_palette or layout.name.startswith(("yuva", "gbrap", "ya", "rgba", "bgra", "argb", "abgr"))


def is_yuv(layout: av.VideoFormat) -> bool:
    return not (layout.is_rgb or layout.has_palette)


def planes_of(picture: av.VideoFrame) -> list[NDArray[Any]]:
    """A planar frame's own memory, (h, w) to a plane."""
    kind = np.dtype("u1" if depth_of(picture.format) == 8 else ">u2" if picture.format.is_big_endian else "<u2")
    return [np.frombuffer(memoryview(p), kind).reshape(p.height, -1)[:, : p.width] for p in picture.planes]


def rgb_of(picture: av.VideoFrame, reformatter: VideoReformatter | None = None) -> Bytes:
    """A frame as (H, W, 3) RGB, by its own colour tags. Reuse a reformatter over a run of frames."""
    reformatter = reformatter or VideoReformatter()
    if depth_of(picture.format) == 8:
        return np.ascontiguousarray(reformatter.reformat(picture, format="rgb24").to_ndarray(), np.uint8)
    # FFmpeg's own way down to 8 bits is up to two levels off. Its 16-bit white, from YUV, is 255 × 256.
    return cv2.convertScaleAbs(_deep_rgb(picture, reformatter), alpha=1 / (256 if is_yuv(picture.format) else 257))


def _deep_rgb(picture: av.VideoFrame, reformatter: VideoReformatter) -> NDArray[np.uint16]:
    if "420" in picture.format.name and (picture.width % 2 or picture.height % 2):  # FFmpeg would lose the green.
        levels = picture.color_range
        picture = picture.reformat(format="yuv444p16le", src_color_range=levels, dst_color_range=levels)
    return np.asarray(reformatter.reformat(picture, format="rgb48le").to_ndarray(), np.uint16)


def alpha_of(picture: av.VideoFrame) -> NDArray[Any] | None:
    """(H, W), as bytes or 16-bit codes."""
    layout, depth = picture.format, depth_of(picture.format)
    if not holds_alpha(layout):
        return None
    if not layout.name.startswith("yuva"):
        return np.array(picture.to_ndarray(format="rgba" if depth == 8 else "rgba64le")[..., 3])
    alpha = planes_of(picture)[3]
    return alpha.copy() if depth == 8 else rounded(alpha * np.float32(WHITE / (2**depth - 1)), np.uint16)


def samples_of(picture: av.VideoFrame) -> Samples:
    transfer, alpha = transfer_tagged(picture.color_trc), alpha_of(picture)
    if depth_of(picture.format) == 8 and transfer is DISPLAY:
        return Samples(rgb_of(picture), alpha)
    colour = _deep_rgb(picture, VideoReformatter())
    return Samples(colour, None if alpha is None else as_type(alpha, np.uint16), transfer)


def frame_of(samples: Samples) -> av.VideoFrame:
    """Bytes or 16-bit codes as an RGB frame with no tags."""
    layouts = ("rgb24", "rgba") if samples.colour.dtype == np.uint8 else ("rgb48le", "rgba64le")
    return av.VideoFrame.from_ndarray(samples.interleaved(), format=layouts[samples.alpha is not None])


def flattened(rgb: Bytes, alpha: NDArray[Any] | None) -> Bytes:
    """Laid on mid grey, so that what was keyed out does not show again."""
    if alpha is None:
        return rgb
    opacity = as_type(alpha, np.float32)
    return cv2.blendLinear(rgb, np.full_like(rgb, _GREY), opacity, 1 - opacity)
