"""Which frames go through Wan together."""

import bisect
from collections.abc import Collection, Sequence

from aia_core.types.track import Track

STRIDE = 4
"""Frames to a latent. The first frame has one to itself, so Wan takes 4n + 1 frames."""


def passes(anchors: Collection[int], frames: Sequence[int], longest: int) -> list[tuple[int, int]]:
    """The first and last frame of each pass. They are anchors wherever a frame has one on that side.

    Attention costs the square of a pass's length, so spans are joined only up to `longest` frames.
    """
    order, result = sorted(anchors), list[tuple[int, int]]()
    bounds = [min([*frames, *order]), *order, max([*frames, *order])]
    for index in sorted({bisect.bisect(order, frame) for frame in frames}):
        first, last = bounds[index : index + 2]
        if result and first <= result[-1][1] and last - result[-1][0] < longest:
            first = result.pop()[0]
        result.append((first, last))
    return result


def padded(track: Track, first: int, last: int) -> list[int]:
    """A pass's frames, and enough more to make 4n + 1.

    The shot runs on past the last frame where it can: a repeated frame would ask Wan to come to a halt.
    """
    frames = list(range(first, last + 1))
    while len(frames) % STRIDE != 1:
        following = frames[-1] + 1
        frames.append(following if following in track.observations and following not in track.shots else frames[-1])
    return frames
