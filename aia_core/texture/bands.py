"""Band-split transfer: the finest detail of the real skin, which says nothing of whose it is, moved to the new face."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch
from kornia.color import rgb_to_grayscale
from torch import Tensor
from torch.nn import functional

from aia_core.faces.patch import Patch, layers_of, retouched
from aia_core.faces.stage import correspondence, local_meshes, plates_of
from aia_core.faces.track import Track
from aia_core.pixels.filters import blur, ramp, resize
from aia_core.pixels.raster import pixel_centres, sample
from aia_core.pixels.spectrum import cutoff_for, masked_mean, top_band
from aia_core.texture.softness import softened

_SKIRT = 0.8  # The split lies this far under the cutoff, so that it moves the whole of the band that is judged.
_MOST_GAIN = 4.0  # On the new face's own top band. More would look sharpened.


@dataclass(frozen=True)
class BandSplit:
    """`cutoff` is in cycles per face height."""

    cutoff: float
    name: str = "band_split"

    def finish(self, track: Track, patches: Sequence[Patch], seed: int) -> list[Patch]:
        sightings = [track.sightings[patch.frame] for patch in patches]
        plates, layers = plates_of(track, [patch.frame for patch in patches]), layers_of(patches, track.device)
        height, width = plates.shape[2:]
        cutoffs = [cutoff_for(self.cutoff, seen.size) for seen in sightings]
        soft = softened(layers.rgb, plates[:, :3], layers.face, sightings[0].size)
        edges = [_SKIRT * cutoff for cutoff in cutoffs]
        own, real = top_band(torch.cat([rgb_to_grayscale(soft), plates[:, :3]], dim=1), edges).split([1, 3], dim=1)
        real_skin, real_grey = plates[:, 4:], rgb_to_grayscale(real)

        meshes = local_meshes(patches, track.device), local_meshes(sightings, track.device)
        positions = pixel_centres(height, width, plates.device) + correspondence(*meshes, height, width)[1]
        # Whole pixels: interpolating would soften the very band that is being moved.
        carried = sample(real * _anonymous(real_grey, real_skin), positions, "nearest") * layers.skin

        # The new face's own band, its wrinkles and stubble, makes up what is left of the real skin's energy.
        adjustable = own * layers.skin
        parts = rgb_to_grayscale(soft + carried) - adjustable, adjustable, rgb_to_grayscale(plates[:, :3])
        gain = _gain(top_band(torch.cat(parts, dim=1), cutoffs), real_skin * layers.skin)
        finished = retouched(patches, layers, soft - layers.rgb + carried + (gain - 1) * adjustable)
        return [replace(p, grainless_below=min(p.grainless_below, c)) for p, c in zip(finished, edges, strict=True)]


def _gain(bands: Tensor, mask: Tensor) -> Tensor:
    """(B, 1, 1, 1): the g within bounds for which `fixed + g · adjustable` comes nearest to the energy of `real`."""
    fixed, adjustable, real = bands.split(1, dim=1)
    terms = torch.cat([adjustable.square(), fixed * adjustable, fixed.square() - real.square()], dim=1)
    square, cross, excess = masked_mean(terms, mask).split(1, dim=1)
    root = ((cross.square() - square * excess).clamp_min(0).sqrt() - cross) / square.clamp_min(1e-14)
    return root.clamp(0, _MOST_GAIN)


def _anonymous(band: Tensor, skin: Tensor) -> Tensor:
    """(B, 1, H, W): 1 on plain skin, and 0 on moles, wrinkles and stubble, which stand out from it and are A's."""
    energy, cover = blur(functional.avg_pool2d(band.square(), 2), 1.2), functional.avg_pool2d(skin, 2)
    on_skin = energy.where(cover > 0.5, torch.nan)[..., ::2, ::2].flatten(1)
    plain = on_skin.nanquantile(0.4, dim=1).nan_to_num().view(-1, 1, 1, 1)
    return resize(ramp(energy / (plain + 1e-8), 5.0, 2.0) * ramp(cover, 0.0, 0.3), *band.shape[2:])
