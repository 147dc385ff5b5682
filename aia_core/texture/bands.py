"""Band-split transfer: the finest detail of the real skin, which says nothing of whose it is, moved to the new face."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor
from torch.nn import functional

from aia_core.ops.convert import luma
from aia_core.ops.filters import blur, pooled, resize, smoothstep
from aia_core.ops.raster import pixel_centres, sample
from aia_core.ops.spectrum import cutoff_for, masked_mean, top_band
from aia_core.render import uv
from aia_core.render.face_crops import FaceCrops, face_crops
from aia_core.texture.softness import softened
from aia_core.types.patch import Patch
from aia_core.types.track import Track

_SKIRT = 0.8  # The split lies this far under the cutoff, so that it moves the whole of the band that is judged.
_GRID = 32
_MOST_GAIN = 4.0  # On the new face's own top band. More would look sharpened.


@dataclass(frozen=True)
class BandSplit:
    """`cutoff` is in cycles per face height."""

    cutoff: float
    name: str = "band_split"

    def restore(self, track: Track, patches: Sequence[Patch], seed: int) -> list[Patch]:
        return [patch for near in face_crops(track, patches) for patch in self._transferred(near)]

    def _transferred(self, near: FaceCrops) -> list[Patch]:
        plates, layers = near.plates, near.layers
        cutoffs = [cutoff_for(self.cutoff, seen.size) for seen in near.observations]
        soft = softened(layers.rgb, plates[:, :3], layers.face, near.observations[0].size)
        edges, grey = [_SKIRT * cutoff for cutoff in cutoffs], luma(soft)
        own, real = top_band(torch.cat([grey, plates[:, :3]], dim=1), edges).split([1, 3], dim=1)
        real_skin, real_grey = plates[:, 4:], luma(real)

        positions = _on_the_real_face(near.meshes(near.patches), near.meshes(near.observations), *plates.shape[2:])
        # Whole pixels: interpolating would soften the very band that is being moved.
        carried = sample(_plain(real, _anonymous(real_grey, real_skin)), positions, "nearest") * layers.skin

        # The new face's own band, its wrinkles and stubble, makes up what is left of the real skin's energy.
        adjustable = own * layers.skin
        parts = grey + luma(carried) - adjustable, adjustable, luma(plates[:, :3])
        gain = _gain(top_band(torch.cat(parts, dim=1), cutoffs), real_skin * layers.skin)
        finished = near.retouched(soft - layers.rgb + carried + (gain - 1) * adjustable)
        return [replace(p, grainless_below=min(p.grainless_below, c)) for p, c in zip(finished, edges, strict=True)]


def _on_the_real_face(new: Tensor, real: Tensor, height: int, width: int) -> Tensor:
    """(B, 2, H, W): for each pixel of the new face, where the same spot of skin lies on the real one.

    The step between the meshes is smooth, so it is spread from the vertices that face the camera over a coarse grid.
    """
    cells = (torch.arange(_GRID, device=new.device) + 0.5)[:, None]
    places = new[:, None, :, :2] / new.new_tensor([width, height]) * _GRID
    across, down = (1 / (1 + (cells - axis).square()).square() for axis in places.unbind(3))
    steps = functional.pad((real - new)[..., :2], (0, 1), value=1) * uv.view_cosine(new).clamp_min(0.01)
    summed, weight = (down[:, None] * steps.mT[:, :, None] @ across.mT[:, None]).split([2, 1], dim=1)
    return pixel_centres(height, width, new.device) + resize(summed / weight, height, width)


def _gain(bands: Tensor, mask: Tensor) -> Tensor:
    """(B, 1, 1, 1): the g within bounds for which `fixed + g · adjustable` comes nearest to the energy of `real`."""
    fixed, adjustable, real = bands.split(1, dim=1)
    terms = torch.cat([adjustable.square(), fixed * adjustable, fixed.square() - real.square()], dim=1)
    square, cross, excess = masked_mean(terms, mask).split(1, dim=1)
    root = ((cross.square() - square * excess).clamp_min(0).sqrt() - cross) / square.clamp_min(1e-14)
    return root.clamp(0, _MOST_GAIN)


def _plain(band: Tensor, kept: Tensor) -> Tensor:
    """`band` where it is `kept`. The holes have lost their grain too, so they are filled from skin a little way off."""
    own = band * kept
    return own.addcmul(
        own.roll((band.shape[2] // 12, band.shape[3] // 16), (2, 3)), (1 - kept.square()).clamp_min(0).sqrt()
    )


def _anonymous(band: Tensor, skin: Tensor) -> Tensor:
    """(B, 1, H, W): 1 on plain skin, and 0 on moles, wrinkles and stubble, which stand out from it and are A's."""
    energy, cover = blur(pooled(band.square(), 2), 1.2), pooled(skin, 2)
    on_skin = energy.where(cover > 0.5, torch.nan)[..., ::2, ::2].flatten(1)
    plain = on_skin.nanquantile(0.4, dim=1).nan_to_num().view(-1, 1, 1, 1)
    return resize(smoothstep(energy / (plain + 1e-8), 5.0, 2.0) * smoothstep(cover, 0.0, 0.3), *band.shape[2:])
