"""What a frame takes from the anchors on either side of it."""

import bisect

from aia_core.arrays import Floats
from aia_core.faces.patch import Patch
from aia_core.faces.track import Track


def shares(anchors: list[int], frame: int) -> dict[int, float]:
    """The anchors on either side of a frame, weighted by nearness. Beyond the outermost, that one alone."""
    index = bisect.bisect(anchors, frame)
    if index in (0, len(anchors)):
        return {anchors[max(index - 1, 0)]: 1.0}
    before, after = anchors[index - 1], anchors[index]
    along = (frame - before) / (after - before)
    return {before: 1 - along, after: along}


def offsets_of(track: Track, anchor: Patch) -> Floats:
    """How the anchor's face differs in shape from the real one, in head space."""
    seen = track.sightings[anchor.frame]
    return seen.pose.to_head(anchor.mesh) - seen.pose.to_head(seen.mesh)
