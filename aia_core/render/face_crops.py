"""Patches and their plates, cut down to the face. The texture passes change nothing else, and it is half of the box."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
import torch
from torch import Tensor

from aia_core.geometry.box import Box
from aia_core.ops.convert import from_bytes, from_floats, to_bytes
from aia_core.runtime.spill import Spilled
from aia_core.types.patch import Layers, Patch
from aia_core.types.track import Observation, Track

_MARGIN = 0.035  # Of the face's height: what a filter smears in from the window's edge stays off the skin.
_STEP = 32  # Sides of few sizes make batches, and fast Fourier transforms.


@dataclass(frozen=True)
class FaceCrops:
    """A batch. `windows` are of one size, each in its patch's box, and `plates` (B, 5, H, W) and `layers` fill them."""

    patches: Sequence[Patch]
    observations: Sequence[Observation]
    windows: Sequence[Box]
    plates: Tensor
    layers: Layers

    def meshes(self, faces: Sequence[Patch | Observation]) -> Tensor:
        """(B, 468, 3) in the windows' pixels, for `patches` or `observations`."""
        local = [window.local(face.box.local(face.mesh)) for face, window in zip(faces, self.windows, strict=True)]
        return from_floats(np.stack(local), self.plates.device)

    def retouched(self, change: Tensor) -> Iterator[Patch]:
        """The patches with `change` (B, 1 or 3, H, W) added to them inside their mattes."""
        pixels = to_bytes(torch.addcmul(self.layers.rgb, change, self.layers.matte.ceil()))
        for patch, window, rgb in zip(self.patches, self.windows, pixels, strict=True):
            whole = patch.pixels.read().copy()
            whole[window.index] = rgb
            yield replace(patch, pixels=Spilled(whole))


def face_crops(track: Track, patches: Sequence[Patch]) -> Iterator[FaceCrops]:
    """One of `track.batches`, in order. A frame's window depends on that frame alone."""
    cuts = []
    for patch in patches:
        seen = track.observations[patch.frame]
        masks, plate = patch.masks.read(), seen.plate.read()
        window = _window(cv2.boundingRect(masks[1] | plate[4]), _MARGIN * seen.size, patch.box)
        cuts.append((patch, seen, window, plate[window.index], patch.pixels.read()[window.index], masks[window.index]))
    for _, alike in itertools.groupby(cuts, lambda cut: cut[3].shape):
        batch, observations, windows, *parts = zip(*alike, strict=True)
        plates, rgb, shares = (from_bytes(part, track.device) for part in parts)
        yield FaceCrops(batch, observations, windows, plates, Layers(rgb, *shares.split(1, dim=1)))


def _window(tight: Sequence[int], margin: float, box: Box) -> Box:
    room, start, extent = np.array([box.width, box.height]), np.array(tight[:2]), np.array(tight[2:])
    size = np.minimum(np.ceil((extent + 2 * margin) / _STEP).astype(int) * _STEP, room)
    return Box(*np.clip(start + (extent - size) // 2, 0, room - size).tolist(), *size.tolist())
