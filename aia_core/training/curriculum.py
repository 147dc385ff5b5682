"""Which of a student's examples an epoch takes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from aia_core.factory.dataset import DIRECTIONS
from aia_core.training.student_pairs import Segment


@dataclass(frozen=True)
class Curriculum:
    """From synthetic to real, and from easy to hard, over `epochs`. `segments` are in the order of difficulty.

    It starts on the generated targets of the easier half, or of the accepted pairs if they are fewer. It ends with
    every example once an epoch.
    """

    segments: Sequence[Segment]
    epochs: int

    def __call__(self, count: int, epoch: int, random: np.random.Generator) -> Sequence[int]:
        if epoch >= self.epochs:
            return random.permutation(count).tolist()
        along, total = epoch / self.epochs, len(self.segments)
        first = min(sum(segment.accepted for segment in self.segments) or total, total / 2)
        chosen = random.integers(math.ceil(first + along * (total - first)), size=count)
        return (len(DIRECTIONS) * chosen + (random.random(count) < along / 2)).tolist()


@dataclass(frozen=True)
class Unsteady:
    """For Identity-Coherence re-weighting: the half of the segments whose identity scores vary most."""

    segments: Sequence[Segment]

    def __call__(self, count: int, epoch: int, random: np.random.Generator) -> Sequence[int]:
        variances = np.repeat([segment.variance for segment in self.segments], len(DIRECTIONS))
        return np.resize(random.permutation(np.flatnonzero(variances >= np.median(variances))), count).tolist()
