"""The pulse check: the face must pass through an anchor as smoothly as it moves on either side of it."""

import functools
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from aia_core.geometry.mesh import rotated_box_around
from aia_core.ops.arrays import Bytes
from aia_core.ops.flow import flow_between, pulled
from aia_core.referees.margins import ceiling_margin
from aia_core.runtime.executor import flat_map
from aia_core.types.engines import Referee, Score
from aia_core.types.patch import Patch, interleaved
from aia_core.types.track import Track

_SIZE = 80
_FLOORS = np.array([1.0, 0.3])  # Levels and pixels. Changes this small cannot be seen, whatever their ratio.


@dataclass(frozen=True)
class PulseReferee(Referee):
    """Scores anchors only: the roughness of the steps into and out of one, over that of the steps around them.

    The limit is between what the real footage and smooth mints give and what a visible pop gives (docs/tuning.md).
    """

    limit: float = 1.6
    channel: str = "pulse"
    reach: int = 3
    anchors_only: bool = True

    def score(
        self, track: Track, patches: Mapping[int, Patch], anchors: Collection[int], frames: Sequence[int]
    ) -> Iterator[tuple[int, Score]]:
        step = functools.cache(lambda frame: roughness(track, patches[frame - 1], patches[frame]))

        def scored(anchor: int) -> Iterator[tuple[int, Score]]:
            through: list[tuple[float, float]] = []
            around: list[tuple[float, float]] = []
            for arrivals in (range(anchor, anchor - self.reach, -1), range(anchor + 1, anchor + 1 + self.reach)):
                for frame in arrivals:
                    if frame in track.shots or frame not in patches or frame - 1 not in patches:
                        break
                    (through if frame == arrivals[0] else around).append(step(frame))
            if through:
                usual = np.median(around, axis=0) if around else 1.0
                pulse = float(np.max(np.max(through, axis=0) / np.maximum(usual, 1.0)))
                yield anchor, Score(pulse, ceiling_margin(pulse, self.limit), "the face jumps at the anchor")

        return flat_map(scored, (frame for frame in frames if frame in anchors), "cpu")


def roughness(track: Track, before: Patch, after: Patch) -> tuple[float, float]:
    """One step's flow-warped error, and its departure from the real face's motion. Both are 1 for the real clip."""
    square = rotated_box_around(track.observations[after.frame].mesh)

    def cut(patch: Patch, picture: Bytes) -> Bytes:
        local = replace(square, x=square.x - patch.box.x, y=square.y - patch.box.y, side=square.side * 0.75)
        return local.cut(picture, _SIZE, cv2.BORDER_REPLICATE)

    face = cut(after, after.face).astype(np.float32) + 1e-6
    real = [cut(patch, interleaved(track.observations[patch.frame].plate.read())) for patch in (before, after)]
    minted = [cut(patch, patch.rgb) for patch in (before, after)]
    flows, errors = [], []
    for earlier, later in (real, minted):
        flows.append(flow_between(later, earlier))
        errors.append(np.average(np.abs(pulled(earlier, flows[-1]) - later).mean(2), weights=face))
    speed, departure = (np.average(np.linalg.norm(f, axis=2), weights=face) for f in (flows[0], flows[1] - flows[0]))
    return float((errors[1] + _FLOORS[0]) / (errors[0] + _FLOORS[0])), float(1 + departure / (speed + _FLOORS[1]))
