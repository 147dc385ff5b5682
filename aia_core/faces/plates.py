"""Cut the plates: the real pixels around the face in each frame, and what may be painted in them."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from aia_core.arrays import Bytes, Floats
from aia_core.faces import atlas, clutter, glasses, hands, light
from aia_core.faces.box import Box
from aia_core.faces.mesh import Fit
from aia_core.faces.patch import interleaved
from aia_core.faces.stage import correspondence, fringes_of, local_meshes
from aia_core.faces.track import Sighting
from aia_core.faces.visibility import Mask
from aia_core.pixels.convert import from_bytes, from_floats, to_bytes
from aia_core.pixels.filters import blur, ramp, resize
from aia_core.pixels.raster import lookup
from aia_core.pixels.tiles import flat_tiles
from aia_core.progress import Progress, counted
from aia_core.spill import Spilled

_SAMPLES = 24  # Frames that stand for the whole clip.
_BATCH = 8


@dataclass(frozen=True)
class _Cut:
    """A plate as (4, H, W), with the visibility that needs the whole frame: its edge, hands, and the masks."""

    fit: Fit
    box: Box
    planes: Spilled
    swatches: Spilled

    @property
    def mesh(self) -> Floats:
        return self.box.local(self.fit.mesh)

    def reading(self, device: str) -> Tensor:
        return clutter.unwrapped(from_bytes([self.planes.read()], device), from_floats(self.mesh, device)[None])


def sightings_of(
    frames: Iterable[Bytes],
    fits: Mapping[int, Fit],
    boxes: Mapping[int, Box],
    masks: Sequence[Mask],
    device: str,
    progress: Progress,
) -> dict[int, Sighting]:
    seen = hands.with_hands(itertools.islice(frames, max(fits) + 1), {frame: fit.mesh for frame, fit in fits.items()})
    cuts, earlier = {}, None
    for now, later in itertools.pairwise(
        itertools.chain(counted(seen, "Reading the face", len(fits), progress), [None])
    ):
        assert now
        frame, rgb, near = now
        neighbour = later if later and (earlier is None or later[0] == frame + 1) else earlier or now
        cuts[frame], earlier = _cut(rgb, neighbour[1], fits[frame], boxes[frame], near, masks), now
    made = counted(_sightings(list(cuts.values()), device), "Finding what covers it", len(cuts), progress)
    return dict(zip(cuts, made, strict=True))


def _cut(rgb: Bytes, neighbour: Bytes, fit: Fit, box: Box, near: list[Floats], masks: Sequence[Mask]) -> _Cut:
    in_frame, in_box = box.shared(rgb.shape[1], rgb.shape[0])
    visible = np.zeros((box.height, box.width), np.uint8)
    visible[in_box] = hands.uncovered(near, box)[in_box]
    for mask in masks:
        visible = np.minimum(visible, mask.visible(rgb, fit.mesh, box))
    planes = np.concatenate([box.cut(rgb).transpose(2, 0, 1), visible[None]])
    return _Cut(fit, box, Spilled(planes), Spilled(flat_tiles(rgb, neighbour, in_frame)))


def _sightings(cuts: list[_Cut], device: str) -> Iterator[Sighting]:
    """Add the visibility that needs the whole clip: what differs from the face's usual look, and glasses."""
    samples = cuts[:: 1 + len(cuts) // _SAMPLES]
    usual = clutter.usual(clutter.read(torch.cat([cut.reading(device) for cut in samples])))
    spectacled = glasses.worn([glasses.evidence(interleaved(cut.planes.read()), cut.mesh) for cut in samples])
    for first in range(0, len(cuts), _BATCH):
        batch = cuts[first : first + _BATCH]
        reading = clutter.read(torch.cat([cut.reading(device) for cut in batch]))
        sides, hair = clutter.fringe(reading)
        clear = 1 - torch.maximum(hair, clutter.objects(reading, usual))
        maps = torch.cat([clear, atlas.regions(clear.device, clutter.SIZE).skin * (1 - sides)], dim=1)
        for cut, own_maps, fringe in zip(batch, maps.split(1), to_bytes(sides), strict=True):
            plate = _plate(cut, own_maps, spectacled)
            yield Sighting(cut.fit.mesh, cut.fit.confidence, cut.box, Spilled(plate), Spilled(fringe), cut.swatches)


def _plate(cut: _Cut, maps: Tensor, spectacled: bool) -> Bytes:
    planes, mesh = cut.planes.read(), from_floats(cut.mesh, maps.device)[None]
    where, _, inside = correspondence(mesh, mesh, cut.box.height, cut.box.width)
    clear, skin = lookup(maps, where).split(1, dim=1)
    visible = np.minimum(planes[3], glasses.uncovered(interleaved(planes), cut.mesh)) if spectacled else planes[3]
    covered = inside * (1 - clear)
    # What covers the face's edge goes on beyond it, and must not be bent with the outline.
    beyond = resize(ramp(blur(resize(covered, 48, 48), 2.5), 0.02, 0.06), *covered.shape[2:]) * (1 - inside)
    seen = from_bytes([visible[None]], str(maps.device)) * (1 - covered - beyond)
    return np.concatenate([planes[:3], to_bytes(torch.cat([seen, seen * skin * inside], dim=1)[0])])


def markings_of(sightings: Sequence[Sighting], device: str) -> Tensor:
    shadings = [
        light.shading(from_bytes([seen.plate.read()], device), local_meshes([seen], device), fringes_of([seen], device))
        for seen in sightings[:: 1 + len(sightings) // _SAMPLES]
    ]
    _, fine, weight = (torch.cat(parts) for parts in zip(*shadings, strict=True))
    return light.markings(fine, weight)
