"""`coverage` placement: the anchors from which the real face's own frames are best interpolated.

An anchor is needed where the face does something that its neighbours do not show: it turns, smiles or blinks. The
real clip shows all of that before any frame is synthesized, so this costs no pass of the synthesizer.
"""

import functools
import math
from collections.abc import Collection, Sequence

import numpy as np
import torch

from aia_core.ops.arrays import Floats
from aia_core.ops.filters import resize, smoothstep
from aia_core.render import light, uv
from aia_core.render.context import local_meshes, non_skin_masks, plates_of
from aia_core.types.mint import Segment, frames_of
from aia_core.types.track import Track

_SIZE = 64
_MOST_FRAMES = 160  # A longer segment is sampled, because the search grows with the cube of its length.
_POWER = 8  # Errors are summed at this power, so that the worst frame leads and the others still count.


def covering(
    track: Track, segment: Segment, fixed: Collection[int], free: Collection[int], count: int, guard: int
) -> list[int]:
    """Up to `count` of the `free` frames, to join the anchors at `fixed`, which include the segment's ends."""
    every = frames_of(segment)
    frames = sorted({*every[:: math.ceil(len(every) / _MOST_FRAMES)], *fixed})
    return best_anchors(frames, appearances(track, frames), fixed, free, count, guard)


def appearances(track: Track, frames: Sequence[int]) -> Floats:
    """(T, D): each frame's real face, unrolled and without its light, which a synthesizer is given anyway."""
    faces, weights = [], []
    for batch in track.batches(frames):
        observations = [track.observations[frame] for frame in batch]
        plates, meshes = plates_of(track, batch), local_meshes(observations, track.device)
        lit = light.light_on(plates, meshes, non_skin_masks(observations, track.device), track.markings)
        seen, _ = uv.unwrap(plates[:, :4], meshes, 2 * _SIZE, observations[0].size / (2 * _SIZE))
        seen, lit = resize(seen, _SIZE, _SIZE), resize(lit, _SIZE, _SIZE)
        faces.append(((seen[:, :3] + light.BLACK) / lit - 1) * smoothstep(seen[:, 3:], 0.3, 0.9))
        weights.append(lit.mean(0))
    weight = torch.stack(weights).mean(0) * uv.regions(faces[0].device, _SIZE).face
    return (torch.cat(faces) * weight).flatten(1).cpu().numpy()


def best_anchors(
    frames: Sequence[int], features: Floats, fixed: Collection[int], free: Collection[int], count: int, guard: int
) -> list[int]:
    """The exact optimum for blending the (T, D) features of `frames` between anchors, by dynamic programming.

    All the anchors move as the count grows, so none is left where it has stopped helping.
    """
    centred = features.astype(np.float64) - features.mean(0)
    gram, times = centred @ centred.T, np.array(frames)
    gram /= max(gram.diagonal().max(), 1e-12)
    places = [index for index, frame in enumerate(frames) if frame in fixed or frame in free]

    @functools.cache
    def cost(a: int, b: int) -> float:
        t = np.arange(a + 1, b)
        v = (times[t] - times[a]) / (times[b] - times[a])
        u = 1 - v
        blend = u * u * gram[a, a] + 2 * u * v * gram[a, b] + v * v * gram[b, b]
        squared = blend - 2 * (u * gram[a, t] + v * gram[b, t]) + gram[t, t]
        return float(np.sum(squared.clip(0) ** (_POWER / 2)))

    # best[place][n]: the least cost up to an anchor there with n new ones, and which frames they are.
    best: dict[int, dict[int, tuple[float, tuple[int, ...]]]] = {places[0]: {0: (0.0, ())}}
    for index, b in enumerate(places[1:], 1):
        new = () if frames[b] in fixed else (frames[b],)
        here = best[b] = {}
        for a in reversed(places[:index]):
            if frames[b] - frames[a] > guard or (frames[a] in fixed and not new):
                for used, (so_far, chosen) in best[a].items():
                    if (n := used + len(new)) <= count:
                        option = so_far + cost(a, b), chosen + new
                        here[n] = min(here.get(n, option), option)
            if frames[a] in fixed:
                break
    return list(min(best[places[-1]].values())[1])
