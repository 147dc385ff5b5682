"""Matched re-grain: fresh grain in screen space, like that of the frame's flat regions, where the face lacks it."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from aia_core.faces.closeup import Closeups, closeups
from aia_core.faces.patch import Patch
from aia_core.faces.track import Track
from aia_core.pixels.convert import from_bytes
from aia_core.pixels.spectrum import frequencies, passed
from aia_core.pixels.tiles import TILE
from aia_core.texture.grain_model import (
    KNOTS,
    Grain,
    at_most,
    between,
    live,
    measure,
    root,
    spectrum_of,
    variances,
)

_FEWEST_TILES = 4


@dataclass(frozen=True)
class ReGrain:
    name: str = "regrain"

    def finish(self, track: Track, patches: Sequence[Patch], seed: int) -> list[Patch]:
        return [patch for near in closeups(track, patches) for patch in self._grained(near, track, seed)]

    def _grained(self, near: Closeups, track: Track, seed: int) -> list[Patch]:
        layers, fields = near.layers, []
        for patch, plate, rgb, skin in zip(near.patches, near.plates, layers.rgb, layers.skin, strict=True):
            swatches = track.sightings[patch.frame].swatches.read().transpose(0, 1, 4, 2, 3)
            real, minted = _skin_tiles(plate[:3], rgb, plate[4:] * skin)
            # A frame with no flat region still shows its grain on the smoothest parts of the real skin.
            flat = live(*from_bytes(list(swatches), track.device)) if swatches.shape[1] >= _FEWEST_TILES else real
            if len(flat):
                lacking = _lacking(measure(flat), real, minted, patch.grainless_below)
                fields.append(_field(lacking, rgb, np.random.default_rng([seed, patch.frame])))
            else:
                fields.append(torch.zeros_like(rgb))
        # Under a feathered edge part of the plate's own grain survives, and variances add.
        missing = (layers.face * (2 - layers.face)).sqrt()
        finished = near.retouched(torch.stack(fields) * missing)
        return [replace(patch, grainless_below=0.0) for patch in finished]


def _skin_tiles(real: Tensor, minted: Tensor, skin: Tensor) -> tuple[Tensor, Tensor]:
    """The smoother half of the tiles that lie on bare skin, from the real face and the minted one: (N, 3, 16, 16)."""
    stride = max(TILE // 2, skin.shape[1] // 20)
    rows, columns = (functional.avg_pool2d(skin, TILE, stride)[0] > 0.8).nonzero().T
    pair = [
        face.unfold(1, TILE, stride).unfold(2, TILE, stride)[:, rows, columns].movedim(1, 0) for face in (real, minted)
    ]
    smoother = (variances(pair[0]) + variances(pair[1])).argsort(stable=True)[: (len(rows) + 1) // 2]
    return pair[0][smoother], pair[1][smoother]


def _lacking(plate: Grain, real: Tensor, minted: Tensor, grainless_below: float) -> Grain:
    """The part of the plate's grain that the minted face does not have yet."""
    if len(real):
        level = _strength(plate.response, real.mean((1, 2, 3))).mean()
        on_real = spectrum_of(real) / level
        # Real skin shows all of the grain and its own texture besides, so the grain cannot be stronger than that.
        excess = plate.spectrum.diagonal(dim1=1, dim2=2).sum(1) / on_real.diagonal(dim1=1, dim2=2).sum(1).add(1e-9)
        whole = plate.spectrum / excess.clamp_min(1).view(-1, 1, 1)
        measured = at_most(on_real - spectrum_of(minted) / level, whole)
    else:
        whole, measured = plate.spectrum, torch.zeros_like(plate.spectrum)
    # Where the face is known to hold no grain, whatever was measured on it is texture, and all the grain is due.
    present = passed(whole.new_tensor(KNOTS), max(grainless_below, 1e-3)).view(-1, 1, 1)
    return Grain(torch.lerp(whole, measured, present.square()), plate.response)


def _strength(response: Tensor, brightness: Tensor) -> Tensor:
    curve = functional.interpolate(response[None, None], 256, mode="linear", align_corners=True)[0, 0]
    return curve.index_select(0, (brightness.flatten() * 255 + 0.5).int()).view_as(brightness)


@functools.lru_cache(maxsize=4)
def _knot_weights(height: int, width: int, device: torch.device) -> Tensor:
    """(knots, H · (W // 2 + 1)). The slowest waves are left out: they would read as flicker, not as grain."""
    radius = frequencies(height, width, device).flatten()
    return (between(radius, radius.new_tensor(KNOTS)) * passed(radius, 0.02)[:, None]).T.contiguous()


def _field(grain: Grain, rgb: Tensor, random: np.random.Generator) -> Tensor:
    """(3, H, W) of new grain for the picture `rgb`. Drawn on the CPU, so that every device gets the same."""
    height, width = rgb.shape[1:]
    # Terms of one size and random phase sum to white Gaussian noise, and spare a transform.
    turns = torch.from_numpy(random.random((3, height * (width // 2 + 1)), np.float32)).to(rgb.device) * (2 * torch.pi)
    mixing = (root(grain.spectrum).flatten(1).T @ _knot_weights(height, width, rgb.device)).view(3, 3, -1)
    shaped = torch.complex(*((mixing * part).sum(1) for part in (turns.cos(), turns.sin())))
    field: Tensor = torch.fft.irfft2(shaped.view(3, height, -1), s=(height, width), norm="ortho")
    return field * _strength(grain.response, rgb.mean(0)).sqrt()
