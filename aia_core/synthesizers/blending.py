"""What a frame takes from the anchors on either side of it."""

import bisect
from collections.abc import Mapping, Sequence

import numpy as np

from aia_core.ops.arrays import Floats
from aia_core.types.patch import Patch
from aia_core.types.track import Track


def shares(anchors: list[int], frame: int) -> dict[int, float]:
    """The anchors on either side of a frame, weighted by nearness. Beyond the outermost, that one alone."""
    index = bisect.bisect(anchors, frame)
    if index in (0, len(anchors)):
        return {anchors[max(index - 1, 0)]: 1.0}
    before, after = anchors[index - 1], anchors[index]
    along = (frame - before) / (after - before)
    return {before: 1 - along, after: along}


def mixtures(anchors: Mapping[int, Patch], frames: Sequence[int]) -> dict[int, dict[int, float]]:
    """`shares` for each frame, where anchors may have a reach.

    Each anchor in turn fades into what the earlier ones give at the end of its reach, so it changes nothing beyond.
    """
    order, first = list(anchors), min([*anchors, *frames])
    weights = np.zeros((max([*anchors, *frames]) - first + 1, len(order)))
    for index, frame in enumerate(order):
        own = np.eye(1, len(order), index)[0]
        for step in (-1, 1):
            side = weights[frame - first :: step]
            gaps = [(other - frame) * step for other in order[:index] if (other - frame) * step > 0]
            if gaps:
                far = min(*gaps, anchors[frame].reach or len(side))
                side[: far + 1] = np.linspace(own, side[far], far + 1)
            else:
                side[:] = own
    return {frame: {a: w for a, w in zip(order, weights[frame - first].tolist(), strict=True) if w} for frame in frames}


def offsets_of(track: Track, anchor: Patch) -> Floats:
    """How the anchor's face differs in shape from the real one, in head space, with nothing in front of it."""
    return drawn_offsets(track, anchor) if anchor.offsets is None else anchor.offsets


def drawn_offsets(track: Track, anchor: Patch) -> Floats:
    """The same, as far as the anchor shows it."""
    seen = track.observations[anchor.frame]
    return seen.pose.to_head(anchor.mesh) - seen.pose.to_head(seen.mesh)
