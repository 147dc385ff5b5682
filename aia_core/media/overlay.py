"""Change a rectangle of a frame, at the frame's own depth, and leave every other sample as it was decoded."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import av
import cv2
import numpy as np

from aia_core.media.samples import Samples, as_type, rgb_of, rounded, white_of
from aia_core.media.transfer import DISPLAY
from aia_core.ops.arrays import Bytes, Floats

# For steep gradients and then for shallow ones: a blur's width in pixels, and the most power that rounding has left in
# what it takes away, in levels squared. Rounding adds 1/12 in all.
_STEPS = ((1.2, 0.08), (4.0, 0.03))
_REPLACED = (4, 12)  # Levels of change, between which a pixel stops being the plate's.


@dataclass(frozen=True)
class Overlay:
    """A rectangle wholly inside the frame, before and after: both (h, w, 3) RGB in 8-bit display values.

    Attributes:
        matte: (h, w). Where it is 0, nothing changes. Without one, the rectangle is opaque, whatever the frame's alpha.
        unmarked: `after` without its watermark, which was rounded by itself.
    """

    x: int
    y: int
    before: Bytes
    after: Bytes
    matte: Bytes | None = None
    unmarked: Bytes | None = None

    @property
    def region(self) -> tuple[slice, slice]:
        return slice(self.y, self.y + self.after.shape[0]), slice(self.x, self.x + self.after.shape[1])

    def change(self, deep: bool = False) -> Floats:
        """After less before, in levels. For a `deep` frame, without the steps that 8 bits leave in a gradient."""
        change = cv2.subtract(self.after, self.before, dtype=cv2.CV_32F)
        if deep and self.matte is not None:
            face = self.after if self.unmarked is None else self.unmarked
            mark = cv2.subtract(self.after, face, dtype=cv2.CV_32F)
            finer = _rounding_of(self.before) - _rounding_of(face) - _rounding_of(mark)
            change += finer * (self.matte > 0)[..., None]
        return change


def _rounding_of(levels: Bytes | Floats) -> Floats:
    """What rounding to 8 bits probably added, by Lee's filter: all detail where it is that faint, else little."""
    values = levels.astype(np.float32)
    for width, noise in _STEPS:
        detail = values - cv2.GaussianBlur(values, None, width)
        values -= detail * (noise / np.maximum(cv2.GaussianBlur(detail * detail, None, width), noise))
    return (levels - values).clip(-0.5, 0.5)


def stored_change(real: Samples, overlay: Overlay) -> Floats:
    """What the overlay adds to the values that `real`, cut to its region, stores."""
    if real.transfer is DISPLAY:
        return overlay.change(real.colour.dtype != np.uint8) * (white_of(real.colour.dtype) / 255)
    stored, change = np.nan_to_num(real.straight()), overlay.change(deep=True)
    shown = real.transfer.to_display(stored)
    before, after = (real.transfer.from_display(side) for side in (shown, (shown + change / 255).clip(0, 1)))
    # What a display cannot show, such as light above 1, stays for as long as the pixel is much what it was.
    replaced = np.interp(np.abs(change).max(2, keepdims=True), _REPLACED, (0, 1)).astype(np.float32)
    return (after - before - (stored - before) * replaced) * real.premultiplier()


def overlaid(real: Samples, overlays: Sequence[Overlay]) -> Samples:
    result = replace(real, colour=real.colour.copy(), alpha=None if real.alpha is None else real.alpha.copy())
    for overlay in overlays:
        part = result.cut(overlay.region)
        if overlay.matte is None:
            drawn = as_type(overlay.after, np.float32)
            scale = 1 / 257 if part.colour.dtype == np.uint8 else 1
            part.colour[:] = rounded(part.transfer.from_display(drawn) * scale, part.colour.dtype)
            if part.alpha is not None:
                part.alpha[:] = white_of(part.alpha.dtype)
        else:
            changed = rounded(part.colour + stored_change(part, overlay), part.colour.dtype)
            np.copyto(part.colour, changed, where=(overlay.matte > 0)[..., None])
    return result


def overlaid_rgb(picture: av.VideoFrame, overlays: Sequence[Overlay]) -> Bytes:
    return overlaid(Samples(rgb_of(picture)), overlays).colour


def matte_of(overlays: Sequence[Overlay], width: int, height: int) -> Bytes:
    """(H, W): all that the overlays may change."""
    matte = np.zeros((height, width), np.uint8)
    for overlay in overlays:
        matte[overlay.region] = 255 if overlay.matte is None else np.maximum(matte[overlay.region], overlay.matte)
    return matte
