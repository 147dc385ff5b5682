"""Run the chosen placement on every segment of a mint."""

from dataclasses import replace

from aia_core.loop.algorithm import adaptive
from aia_core.loop.alternatives import batch, covering, uniform
from aia_core.loop.replay import add_anchors, failing_channel
from aia_core.loop.scheduler import Watch, by_segment
from aia_core.runtime.progress import Progress
from aia_core.types.mint import Mint, Policy, Segment, frames_of

# `planning` has placed a planned mint's anchors already. What is left is to repair it in as few passes as can be.
_PLACEMENTS = {"adaptive": adaptive, "uniform": uniform, "batch": batch, "planned": batch, "coverage": covering}


def run(mint: Mint, policy: Policy, progress: Progress, watch: Watch) -> Mint:
    """Close the loop on a mint that is synthesized and scored."""

    def close(mint: Mint, segment: Segment, progress: Progress, watch: Watch) -> Mint:
        pins = [frame for frame in frames_of(segment) if frame in policy.pins and frame not in mint.anchors]
        mint = add_anchors(mint, segment, pins, "pinned", progress, policy)
        mint, why = _PLACEMENTS[policy.placement](mint, segment, policy, progress, watch)
        return replace(mint, exits={segment: why})

    mint = by_segment(replace(mint, exits={}), close, progress, watch)
    # A segment's pulse at a shared boundary can change after the loop has left it.
    late = {s: "exhausted" for s, why in mint.exits.items() if why == "accepted" and failing_channel(mint, s)}
    return replace(mint, exits={**mint.exits, **late})
