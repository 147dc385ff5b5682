"""Where the next anchors go."""

import math
from collections.abc import Collection, Iterator, Mapping

from aia_core.types.engines import Score
from aia_core.types.mint import Policy, Segment, frames_of


def eligible(segment: Segment, taken: Collection[int], policy: Policy) -> list[int]:
    """The set C of Algorithm 1: frames outside the guard window of every frame in `taken`, and not vetoed."""
    allowed = (frame for frame in frames_of(segment) if frame not in policy.vetoes)
    return [frame for frame in allowed if all(abs(frame - other) > policy.guard for other in taken)]


def worst(candidates: list[int], scores: Mapping[int, Score]) -> int:
    """The guarded argmin. Where a channel scores none of the candidates, the one nearest to its worst frame."""
    sag = min(scores, key=lambda frame: scores[frame].margin)
    return min(candidates, key=lambda frame: (scores[frame].margin if frame in scores else math.inf, abs(frame - sag)))


def worst_first(candidates: list[int], scores: Mapping[int, Score], guard: int) -> Iterator[int]:
    """The guarded argmin, and then the frames that it would choose one after another if no score changed."""
    while candidates:
        yield (chosen := worst(candidates, scores))
        candidates = [frame for frame in candidates if abs(frame - chosen) > guard]


def neediest(
    candidates: list[int], scores: Mapping[int, Score], anchors: Collection[int], chosen: Collection[int]
) -> int | None:
    """The next anchor of a batch that has `chosen` so far, or None if it needs no more.

    Any candidate that fails needs one, since an anchor costs less than a second round, and none that passes does.
    The scores do not yet show the chosen anchors, so a frame's sag is taken to shrink with its gap to the nearest.
    """
    if candidates and not chosen and scores.keys().isdisjoint(candidates):  # The pulse scores only anchors.
        return worst(candidates, scores)
    top = max(score.margin for score in scores.values())

    def sag(frame: int) -> float:
        before, after = (min(abs(frame - other) for other in others) for others in (anchors, [*anchors, *chosen]))
        return (top - scores[frame].margin) * after / before

    return max((frame for frame in candidates if frame in scores and scores[frame].margin < 0), key=sag, default=None)


def uniform(segment: Segment, budget: int, guard: int) -> list[int]:
    """Evenly spaced frames, both ends included: as many as the budget and the guard window allow."""
    first, last = segment
    gaps = max(1, min(budget - 1, (last - first) // (guard + 1)))
    return sorted({first + (last - first) * step // gaps for step in range(gaps + 1)})
