"""The patch: the generated pixels around the face in one frame."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
import torch
from torch import Tensor

from aia_core.geometry.box import Box
from aia_core.ops.arrays import Bytes, Floats
from aia_core.ops.convert import from_bytes, to_bytes
from aia_core.runtime.spill import Spilled
from aia_core.types.appearance import Appearance


@dataclass(frozen=True)
class Layers:
    """A batch of patches as tensors in 0..1: `rgb` is (B, 3, H, W) and the masks are (B, 1, H, W).

    Attributes:
        rgb: Already composited: where the matte is 0 it is the plate, exactly.
        matte: Whatever may differ from the plate, which includes real pixels moved aside for the new outline.
        face: The opacity of the generated face.
        skin: The part of `face` that is bare skin.
    """

    rgb: Tensor
    matte: Tensor
    face: Tensor
    skin: Tensor

    def stored(self) -> tuple[Spilled, Spilled]:
        """A patch's `pixels` and `masks`, from a batch of one."""
        (pixels,), (masks,) = to_bytes(self.rgb), to_bytes(torch.cat([self.matte, self.face, self.skin], 1))
        return Spilled(pixels), Spilled(masks)


@dataclass(frozen=True)
class Patch:
    """
    Attributes:
        mesh: Where the new face lies, in the frame's pixels.
        pixels: (3, H, W) RGB over `box`.
        masks: (3, H, W), in the order of `Layers`. Every later version of the patch shares them.
        grainless_below: The frequency, in cycles per pixel, below which the face is known to hold no live grain.
        offsets: The new face's shape less A's, in head space, where `mesh` shows only some of it. See `render_context`.
        reach: For an anchor: the distance in frames at which it has faded out, if that is before the next anchor.
        appearance: For an anchor that was drawn from a UV texture: that texture, for a face of a given height.
    """

    frame: int
    box: Box
    mesh: Floats
    pixels: Spilled
    masks: Spilled
    grainless_below: float = 0.0
    offsets: Floats | None = None
    reach: int | None = None
    appearance: Callable[[float], Appearance] | None = None

    @property
    def rgb(self) -> Bytes:
        """(H, W, 3)."""
        return interleaved(self.pixels.read())

    @property
    def matte(self) -> Bytes:
        """(H, W)."""
        return np.asarray(self.masks.read()[0])

    @property
    def face(self) -> Bytes:
        """(H, W)."""
        return np.asarray(self.masks.read()[1])

    def showing(self, rgb: Bytes) -> "Patch":
        """The same masks over other pixels, (H, W, 3)."""
        return replace(self, pixels=Spilled(np.stack(cv2.split(rgb))), appearance=None)


def interleaved(planes: Bytes) -> Bytes:
    """The first three planes of (C, H, W) as an (H, W, 3) picture."""
    return cv2.merge(list(planes[:3]))


def layers_of(patches: Sequence[Patch], device: str) -> Layers:
    masks = from_bytes([patch.masks.read() for patch in patches], device)
    return Layers(from_bytes([patch.pixels.read() for patch in patches], device), *masks.split(1, dim=1))
