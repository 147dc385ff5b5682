"""Where the next anchors go."""

import math
from collections.abc import Collection, Mapping

from aia_core.engines import Score
from aia_core.mint import Policy, Segment, frames_of


def eligible(segment: Segment, taken: Collection[int], policy: Policy) -> list[int]:
    """The set C of Algorithm 1: frames outside the guard window of every frame in `taken`, and not vetoed."""
    allowed = (frame for frame in frames_of(segment) if frame not in policy.vetoes)
    return [frame for frame in allowed if all(abs(frame - other) > policy.guard for other in taken)]


def worst(candidates: list[int], scores: Mapping[int, Score]) -> int:
    """The guarded argmin. Where a channel scores none of the candidates, the one nearest to its worst frame."""
    sag = min(scores, key=lambda frame: scores[frame].margin)
    return min(candidates, key=lambda frame: (scores[frame].margin if frame in scores else math.inf, abs(frame - sag)))


def neediest(
    candidates: list[int], scores: Mapping[int, Score], anchors: Collection[int], *, or_worst: bool
) -> int | None:
    """The next anchor of a batch: of the failing candidates, the one whose shortfall times its gap is greatest.

    The scores do not yet show the batch's earlier anchors, so the gap to the nearest stands in for their effect.
    If no candidate fails, the answer is None, or with `or_worst` Algorithm 1's choice.
    """
    if failing := [frame for frame in candidates if frame in scores and scores[frame].margin < 0]:
        return min(failing, key=lambda frame: scores[frame].margin * min(abs(frame - other) for other in anchors))
    return worst(candidates, scores) if or_worst and candidates else None


def uniform(segment: Segment, budget: int, guard: int) -> list[int]:
    """Evenly spaced frames, both ends included: as many as the budget and the guard window allow."""
    first, last = segment
    gaps = max(1, min(budget - 1, (last - first) // (guard + 1)))
    return sorted({first + (last - first) * step // gaps for step in range(gaps + 1)})
