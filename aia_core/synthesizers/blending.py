"""What a frame takes from the anchors on either side of it."""

from collections.abc import Mapping, Sequence

import numpy as np

from aia_core.ops.arrays import Floats
from aia_core.types.patch import Patch
from aia_core.types.track import Track


def blend_weights(anchors: Mapping[int, Patch], frames: Sequence[int]) -> dict[int, dict[int, float]]:
    """For each frame, the anchors on either side, weighted by nearness. Beyond the outermost, that one alone.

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


def blend_offsets(track: Track, anchors: Mapping[int, Patch], weights: Mapping[int, float]) -> Floats:
    """The change of shape, (468, 3) in head space, at a frame with these `blend_weights`."""
    return np.sum([offsets_of(track, anchors[anchor]) * weight for anchor, weight in weights.items()], axis=0)


def offsets_of(track: Track, anchor: Patch) -> Floats:
    """How the anchor's face differs in shape from the real one, in head space, with nothing in front of it."""
    return drawn_offsets(track, anchor) if anchor.offsets is None else anchor.offsets


def drawn_offsets(track: Track, anchor: Patch) -> Floats:
    """The same, as far as the anchor shows it."""
    seen = track.observations[anchor.frame]
    return seen.pose.to_head(anchor.mesh) - seen.pose.to_head(seen.mesh)
