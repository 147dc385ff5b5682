"""Cut the plates: the real pixels around the face in each frame, and what may be painted in them."""

import itertools
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import torch
from torch import Tensor

from aia_core.geometry.box import Box
from aia_core.masks import glasses, hands, occlusion
from aia_core.ops.arrays import Bytes, Floats
from aia_core.ops.convert import from_bytes, from_floats, to_bytes
from aia_core.ops.filters import blur, resize, smoothstep
from aia_core.ops.raster import grid_sample
from aia_core.ops.tiles import flat_tiles
from aia_core.render import light, uv
from aia_core.render.context import local_meshes, non_skin_masks
from aia_core.runtime.executor import flat_map, parallel_map
from aia_core.runtime.progress import Progress, counted
from aia_core.runtime.spill import Spilled
from aia_core.tracking.mesh import MeshFit
from aia_core.types.mask import Mask
from aia_core.types.patch import interleaved
from aia_core.types.track import Observation

_SAMPLES = 24  # Frames that stand for the whole clip.
_BATCH, _BATCH_PIXELS = 8, 2**20
_DRAWN = 144  # A box's side at which its face is about as fine as the UV textures of `occlusion`.

_Seen = tuple[int, Bytes, list[Floats]]


@dataclass(frozen=True)
class _Cut:
    """A plate as (4, H, W), with the visibility that needs the whole frame: its edge, hands, and the masks."""

    fit: MeshFit
    box: Box
    planes: Spilled
    noise_patches: Spilled

    @property
    def mesh(self) -> Floats:
        return self.box.local(self.fit.mesh)


def _unwrapped(cuts: Iterable[_Cut], device: str) -> Tensor:
    parts = []
    for _, alike in itertools.groupby(cuts, lambda cut: (cut.box.width, cut.box.height)):
        planes, meshes = zip(*((cut.planes.read(), cut.mesh) for cut in alike), strict=True)
        parts.append(occlusion.unwrapped(from_bytes(planes, device), from_floats(np.stack(meshes), device)))
    return torch.cat(parts)


def observations_of(
    frames: Iterable[Bytes],
    fits: Mapping[int, MeshFit],
    boxes: Mapping[int, Box],
    masks: Sequence[Mask],
    device: str,
    progress: Progress,
) -> dict[int, Observation]:
    seen = hands.with_hands(itertools.islice(frames, max(fits) + 1), {frame: fit.mesh for frame, fit in fits.items()})

    def cut(pair: tuple[_Seen, Bytes]) -> _Cut:
        (frame, rgb, near), neighbour = pair
        return _cut(rgb, neighbour, fits[frame], boxes[frame], near, masks)

    cuts = deque(
        counted(
            parallel_map(cut, _with_neighbours(seen), device if masks else "cpu"),
            "Reading the face",
            len(fits),
            progress,
        )
    )
    made = counted(_observations(cuts, device), "Finding what covers it", len(cuts), progress)
    return dict(zip(sorted(fits), made, strict=True))


def _with_neighbours(seen: Iterable[_Seen]) -> Iterator[tuple[_Seen, Bytes]]:
    """Each frame with the pixels of the next, or at the end of a run, of the one before."""
    earlier = None
    for now, later in itertools.pairwise(itertools.chain(seen, [None])):
        assert now
        yield now, (later if later and (earlier is None or later[0] == now[0] + 1) else earlier or now)[1]
        earlier = now


def _cut(rgb: Bytes, neighbour: Bytes, fit: MeshFit, box: Box, near: list[Floats], masks: Sequence[Mask]) -> _Cut:
    in_frame, in_box = box.shared(rgb.shape[1], rgb.shape[0])
    visible = np.zeros((box.height, box.width), np.uint8)
    visible[in_box] = hands.uncovered(near, box)[in_box]
    for mask in masks:
        visible = np.minimum(visible, mask.visible(rgb, fit.mesh, box))
    planes = np.stack([*cv2.split(box.cut(rgb)), visible])
    return _Cut(fit, box, Spilled(planes), Spilled(flat_tiles(rgb, neighbour, in_frame)))


def _observations(cuts: deque[_Cut], device: str) -> Iterator[Observation]:
    """Add the visibility that needs the whole clip: what differs from the face's usual look, and glasses.

    `cuts` is emptied on the way, so that each plate can take the memory of one.
    """
    samples = list(cuts)[:: 1 + len(cuts) // _SAMPLES]
    usual = occlusion.median_residual(
        occlusion.skin_residual(torch.cat(list(parallel_map(lambda cut: _unwrapped([cut], device), samples, device))))
    )
    spectacled = glasses.worn([glasses.evidence(interleaved(cut.planes.read()), cut.mesh) for cut in samples])

    def made(batch: list[_Cut]) -> Iterator[Observation]:
        residual = occlusion.skin_residual(_unwrapped(batch, device))
        sides, hair = occlusion.non_skin(residual)
        clear = 1 - torch.maximum(hair, occlusion.objects(residual, usual))
        maps = torch.cat([clear, uv.regions(clear.device, occlusion.SIZE).skin * (1 - sides)], dim=1)
        for cut, masks, non_skin in zip(batch, _in_boxes(batch, maps).split(1), to_bytes(sides), strict=True):
            plate = _plate(cut, masks, spectacled)
            assert cut.fit.expression
            yield Observation(
                cut.fit.mesh,
                cut.fit.confidence,
                cut.box,
                Spilled(plate),
                Spilled(non_skin),
                cut.noise_patches,
                cut.fit.expression,
            )

    def batches() -> Iterator[list[_Cut]]:
        while cuts:
            count = min(max(_BATCH_PIXELS // (cuts[0].box.width * cuts[0].box.height), 1), _BATCH, len(cuts))
            yield [cuts.popleft() for _ in range(count)]

    return flat_map(made, batches(), device)


def _in_boxes(cuts: list[_Cut], maps: Tensor) -> Tensor:
    """UV textures (B, 2, S, S) of what is uncovered and what is skin, as masks over each box, drawn small."""
    shrunk = [cut.mesh * _DRAWN / (cut.box.width, cut.box.height, cut.box.height) for cut in cuts]
    meshes = from_floats(np.stack(shrunk), maps.device)
    where, nearest = uv.uv_map(meshes, _DRAWN, _DRAWN)
    inside = uv.covered(nearest)
    clear, skin = grid_sample(maps, where).split(1, dim=1)
    covered = inside * (1 - clear)
    # What covers the face's edge goes on beyond it, and must not be bent with the outline.
    beyond = resize(smoothstep(blur(resize(covered, 48, 48), 2.5), 0.02, 0.06), _DRAWN, _DRAWN) * (1 - inside)
    return torch.cat([1 - covered - beyond, skin * inside], dim=1)


def _plate(cut: _Cut, masks: Tensor, spectacled: bool) -> Bytes:
    planes = cut.planes.read()
    clear, skin = resize(masks, cut.box.height, cut.box.width).split(1, dim=1)
    visible = np.minimum(planes[3], glasses.uncovered(interleaved(planes), cut.mesh)) if spectacled else planes[3]
    # Enlarging softens an object's edge. Let that go outward only, or some of the object would be painted over.
    seen = from_bytes([visible[None]], str(masks.device)) * ((clear - 0.1) / 0.9).clamp_min(0)
    return np.concatenate([planes[:3], to_bytes(torch.cat([seen, seen * skin], dim=1)[0])])


def markings_of(observations: Sequence[Observation], device: str) -> Tensor:
    def shading(seen: Observation) -> tuple[Tensor, Tensor, Tensor]:
        plate = from_bytes([seen.plate.read()], device)
        return light.shading(plate, local_meshes([seen], device), non_skin_masks([seen], device))

    shadings = parallel_map(shading, observations[:: 1 + len(observations) // _SAMPLES], device)
    _, fine, weight = (torch.cat(parts) for parts in zip(*shadings, strict=True))
    return light.markings(fine, weight)
