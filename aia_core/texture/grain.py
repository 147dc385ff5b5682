"""Matched re-grain: fresh grain in screen space, like that of the frame's flat regions, where the face lacks it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from aia_core.ops.convert import from_bytes
from aia_core.ops.spectrum import frequencies, passed
from aia_core.ops.tiles import TILE
from aia_core.render.face_crops import FaceCrops, face_crops
from aia_core.runtime.cache import device_cache
from aia_core.texture.grain_model import KNOTS, Grain, at_most, between, live, measure, root, spectrum_of, variances
from aia_core.types.patch import Patch
from aia_core.types.track import Track

_FEWEST_TILES = 4


@dataclass(frozen=True)
class ReGrain:
    name: str = "regrain"

    def restore(self, track: Track, patches: Sequence[Patch], seed: int) -> list[Patch]:
        return [patch for near in face_crops(track, patches) for patch in self._grained(near, track, seed)]

    def _grained(self, near: FaceCrops, track: Track, seed: int) -> list[Patch]:
        layers, fields = near.layers, []
        for patch, plate, rgb, skin in zip(near.patches, near.plates, layers.rgb, layers.skin, strict=True):
            noise_patches = track.observations[patch.frame].noise_patches.read().transpose(0, 1, 4, 2, 3)
            pair = _skin_tiles(torch.stack([plate[:3], rgb]), plate[4:] * skin)
            # A frame with no flat region still shows its grain on the smoothest parts of the real skin.
            flat = (
                live(*from_bytes(list(noise_patches), track.device))
                if noise_patches.shape[1] >= _FEWEST_TILES
                else pair[0]
            )
            if len(flat):
                lacking = _lacking(measure(flat), pair, patch.grainless_below)
                fields.append(_field(lacking, rgb, np.random.default_rng([seed, patch.frame])))
            else:
                fields.append(torch.zeros_like(rgb))
        # Under a feathered edge part of the plate's own grain survives, and variances add.
        missing = (layers.face * (2 - layers.face)).sqrt()
        finished = near.retouched(torch.stack(fields) * missing)
        return [replace(patch, grainless_below=0.0) for patch in finished]


def _skin_tiles(faces: Tensor, skin: Tensor) -> Tensor:
    """(2, N, 3, 16, 16): the smoother half of the tiles on bare skin, from the real and minted `faces` (2, 3, H, W)."""
    stride = max(TILE // 2, skin.shape[1] // 20)
    rows, columns = (functional.avg_pool2d(skin, TILE, stride)[0] > 0.8).nonzero().T
    tiles = faces.unfold(2, TILE, stride).unfold(3, TILE, stride).movedim(1, 3)
    roughness = variances(tiles[:, rows, columns, 1:2]).sum(0)  # Green tells, at a third of the cost.
    smoother = roughness.argsort(stable=True)[: (len(rows) + 1) // 2]
    return tiles[:, rows[smoother], columns[smoother]]


def _lacking(plate: Grain, skin_tiles: Tensor, grainless_below: float) -> Grain:
    """The part of the plate's grain that the minted face does not have yet."""
    if skin_tiles.shape[1]:
        level = _looked_up(_curve(plate.response), skin_tiles[0].mean((1, 2, 3))).mean()
        on_real, on_minted = spectrum_of(skin_tiles) / level
        # Real skin shows all of the grain and its own texture besides, so the grain cannot be stronger than that.
        excess = plate.spectrum.diagonal(dim1=1, dim2=2).sum(1) / on_real.diagonal(dim1=1, dim2=2).sum(1).add(1e-9)
        whole = plate.spectrum / excess.clamp_min(1).view(-1, 1, 1)
        measured = at_most(on_real - on_minted, whole)
    else:
        whole, measured = plate.spectrum, torch.zeros_like(plate.spectrum)
    # Where the face is known to hold no grain, whatever was measured on it is texture, and all the grain is due.
    present = passed(whole.new_tensor(KNOTS), max(grainless_below, 1e-3)).view(-1, 1, 1)
    return Grain(torch.lerp(whole, measured, present.square()), plate.response)


def _curve(response: Tensor) -> Tensor:
    """(256,)."""
    return functional.interpolate(response.view(1, 1, -1), 256, mode="linear", align_corners=True).view(-1)


def _looked_up(curve: Tensor, brightness: Tensor) -> Tensor:
    return curve.index_select(0, brightness.mul(255).add_(0.5).int().view(-1)).view_as(brightness)


@device_cache(maxsize=4)
def _knot_weights(height: int, width: int, device: torch.device) -> Tensor:
    """(knots, H · (W // 2 + 1)). The slowest waves are left out: they would read as flicker, not as grain."""
    radius = frequencies(height, width, device).flatten()
    return (between(radius, radius.new_tensor(KNOTS)) * passed(radius, 0.02)[:, None]).T.contiguous()


def _field(grain: Grain, rgb: Tensor, random: np.random.Generator) -> Tensor:
    """(3, H, W) of new grain for the picture `rgb`. Drawn on the CPU, so that every device gets the same."""
    height, width = rgb.shape[1:]
    # Terms of one size and random phase sum to white Gaussian noise, and spare a transform.
    turns = (
        torch.from_numpy(random.random((3, height * (width // 2 + 1)), np.float32)).to(rgb.device).mul_(2 * torch.pi)
    )
    mixing = (root(grain.spectrum).flatten(1).T @ _knot_weights(height, width, rgb.device)).view(3, 3, -1).unbind(1)

    def mixed(part: Tensor) -> Tensor:
        return (mixing[0] * part[0]).addcmul_(mixing[1], part[1]).addcmul_(mixing[2], part[2])

    shaped = torch.complex(mixed(turns.cos()), mixed(turns.sin()))
    field: Tensor = torch.fft.irfft2(shaped.view(3, height, -1), s=(height, width), norm="ortho")
    return field.mul_(_looked_up(_curve(grain.response).sqrt(), rgb.mean(0)))
