"""Cut the plates: the real pixels around the face in each frame, and what may be painted in them."""

import functools
import itertools
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence

import cv2
import numpy as np
import torch
from torch import Tensor

from aia_core.geometry.box import Box
from aia_core.masks import hands
from aia_core.masks.visibility import Crop, Stretch, survey
from aia_core.ops.arrays import Bytes, Floats
from aia_core.ops.convert import from_bytes
from aia_core.ops.tiles import flat_tiles
from aia_core.render import light
from aia_core.render.context import local_meshes, non_skin_masks
from aia_core.runtime.executor import parallel_map
from aia_core.runtime.progress import Progress, counted
from aia_core.runtime.spill import Spilled
from aia_core.tracking.mesh import MeshFit
from aia_core.types.mask import Mask
from aia_core.types.track import Observation, runs

_SAMPLES = 24  # Frames that stand for the whole clip.
_STRETCH = 48  # Frames at most that share one picture of the face's usual appearance.

_Seen = tuple[int, Bytes, list[Floats]]


def observations_of(
    frames: Iterable[Bytes],
    fits: Mapping[int, MeshFit],
    boxes: Mapping[int, Box],
    shots: Sequence[int],
    masks: Sequence[Mask],
    device: str,
    progress: Progress,
) -> dict[int, Observation]:
    seen = hands.with_hands(itertools.islice(frames, max(fits) + 1), {frame: fit.mesh for frame, fit in fits.items()})

    def cut(pair: tuple[_Seen, Bytes]) -> tuple[Crop, Spilled]:
        (frame, rgb, near), neighbour = pair
        return _cut(rgb, neighbour, fits[frame].mesh, boxes[frame], near, masks)

    def observe(stretch: Stretch, job: tuple[int, tuple[int, tuple[Crop, Spilled]]]) -> Observation:
        place, (frame, (crop, noise_patches)) = job
        fit, found = fits[frame], stretch.visibility(place, crop)
        assert fit.expression
        plate = Spilled(np.concatenate([crop.planes.read()[:3], [found.visible, found.skin]]))
        non_skin = Spilled(found.non_skin)
        return Observation(
            fit.mesh, fit.confidence, boxes[frame], plate, non_skin, noise_patches, fit.expression, found.doubt
        )

    def observations() -> Iterator[Observation]:
        cuts = parallel_map(cut, _with_neighbours(seen), device if masks else "cpu")
        for run in runs(fits, shots):
            worn = None
            for numbers in np.array_split(run, math.ceil(len(run) / _STRETCH)):
                part = dict(zip(numbers.tolist(), cuts, strict=False))
                stretch = survey([crop for crop, _ in part.values()], worn)
                yield from parallel_map(functools.partial(observe, stretch), enumerate(part.items()), "cpu")
                worn = stretch.glasses

    return dict(zip(sorted(fits), counted(observations(), "Finding what covers it", len(fits), progress), strict=True))


def _with_neighbours(seen: Iterable[_Seen]) -> Iterator[tuple[_Seen, Bytes]]:
    """Each frame with the pixels of the next, or at the end of a run, of the one before."""
    earlier = None
    for now, later in itertools.pairwise(itertools.chain(seen, [None])):
        assert now
        yield now, (later if later and (earlier is None or later[0] == now[0] + 1) else earlier or now)[1]
        earlier = now


def _cut(
    rgb: Bytes, neighbour: Bytes, mesh: Floats, box: Box, near: list[Floats], masks: Sequence[Mask]
) -> tuple[Crop, Spilled]:
    """What needs the whole frame: the plate with the frame's edge and the masks, and the noise patches."""
    in_frame, in_box = box.shared(rgb.shape[1], rgb.shape[0])
    visible = np.zeros((box.height, box.width), np.uint8)
    visible[in_box] = 255
    for mask in masks:
        visible = np.minimum(visible, mask.visible(rgb, mesh, box))
    planes = Spilled(np.stack([*cv2.split(box.cut(rgb)), visible]))
    crop = Crop(planes, box.local(mesh), [joints - (box.x, box.y) for joints in near])
    return crop, Spilled(flat_tiles(rgb, neighbour, in_frame))


def markings_of(observations: Sequence[Observation], device: str) -> Tensor:
    def shading(seen: Observation) -> tuple[Tensor, Tensor, Tensor]:
        plate = from_bytes([seen.plate.read()], device)
        return light.shading(plate, local_meshes([seen], device), non_skin_masks([seen], device))

    shadings = parallel_map(shading, observations[:: 1 + len(observations) // _SAMPLES], device)
    _, fine, weight = (torch.cat(parts) for parts in zip(*shadings, strict=True))
    return light.markings(fine, weight)
