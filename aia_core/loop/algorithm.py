"""Algorithm 1 of the AIA paper, from line 5 on, with the spectral and pulse channels of sections 3.4 and 3.1.

Lines 2 to 4 are the steps upstream: the reference embedding, the boundary anchors and the first synthesis.
"""

from dataclasses import replace

from aia_core.loop import coverage, placement
from aia_core.loop.replay import Vetting, add_anchors, failing_channel, try_anchors
from aia_core.loop.scheduler import Watch, by_segment
from aia_core.runtime.progress import Progress
from aia_core.types.mint import Mint, Policy, Segment, frames_of


def run(mint: Mint, policy: Policy, progress: Progress, watch: Watch) -> Mint:
    """Close the loop on each segment of a mint that is synthesized and scored."""
    # `planning` has placed a planned mint's anchors already. What is left is to repair it in as few passes as can be.
    places = {"adaptive": adaptive, "uniform": uniform, "batch": batch, "planned": batch, "coverage": covering}

    def closed(mint: Mint, segment: Segment, progress: Progress, watch: Watch) -> Mint:
        pins = [frame for frame in frames_of(segment) if frame in policy.pins and frame not in mint.anchors]
        mint = add_anchors(mint, segment, pins, "pinned", progress, policy)
        mint, why = places[policy.placement](mint, segment, policy, progress, watch)
        return replace(mint, exits={segment: why})

    mint = by_segment(replace(mint, exits={}), closed, progress, watch)
    # A segment's pulse at a shared boundary can change after the loop has left it.
    late = {s: "exhausted" for s, why in mint.exits.items() if why == "accepted" and failing_channel(mint, s)}
    return replace(mint, exits={**mint.exits, **late})


def adaptive(mint: Mint, segment: Segment, policy: Policy, progress: Progress, watch: Watch) -> tuple[Mint, str]:
    taken = mint.anchors_in(segment)  # The anchors, and the frames that were tried in vain.
    spent, vetted = len(taken), Vetting(progress)
    while channel := failing_channel(mint, segment):  # line 7
        if spent >= policy.budget:  # line 10
            return mint, "budget"
        candidates = placement.eligible(segment, taken, policy)  # line 13
        if not candidates:  # line 14
            return mint, "exhausted"
        order = placement.worst_first(candidates, mint.scores_in(channel, segment), policy.guard)
        frame = next(order)  # line 17
        mint, trial = vetted(mint, frame, then=order)  # line 18
        if trial:
            mint = try_anchors(mint, segment, {frame: trial}, channel, policy, progress)  # line 19
            spent += 1  # A span that was undone has been paid for too.
        taken.append(frame)
        watch(mint)
    return mint, "accepted"


def batch(mint: Mint, segment: Segment, policy: Policy, progress: Progress, watch: Watch) -> tuple[Mint, str]:
    """Every anchor that the scores ask for goes in before anything is regenerated, so no span is paid for twice."""
    taken = mint.anchors_in(segment)
    spent, vetted = len(taken), Vetting(progress)
    while channel := failing_channel(mint, segment):
        if spent >= policy.budget:
            return mint, "budget"
        trials: dict[int, Mint] = {}
        while spent + len(trials) < policy.budget:
            candidates = placement.eligible(segment, taken, policy)
            frame = placement.neediest(candidates, mint.scores_in(channel, segment), mint.anchors_in(segment), trials)
            if frame is None:
                break
            mint, trial = vetted(mint, frame)
            trials |= {frame: trial} if trial else {}
            taken.append(frame)
        if not trials:
            return mint, "exhausted"
        mint = try_anchors(mint, segment, trials, channel, policy, progress)
        spent += len(trials)
        watch(mint)
    return mint, "accepted"


def uniform(mint: Mint, segment: Segment, policy: Policy, progress: Progress, watch: Watch) -> tuple[Mint, str]:
    """The paper's baseline: the whole budget at even steps, whatever the scores, and one more synthesis."""
    taken = mint.anchors_in(segment)
    free = placement.eligible(segment, taken, policy)
    frames = [frame for frame in placement.uniform(segment, policy.budget, policy.guard) if frame in free]
    mint = add_anchors(mint, segment, frames[: max(policy.budget - len(taken), 0)], "installed", progress, policy)
    return mint, "budget" if failing_channel(mint, segment) else "accepted"


def covering(mint: Mint, segment: Segment, policy: Policy, progress: Progress, watch: Watch) -> tuple[Mint, str]:
    """As `uniform`, but at the frames from which the real face is best interpolated."""
    taken = mint.anchors_in(segment)
    free, count = placement.eligible(segment, taken, policy), max(policy.budget - len(taken), 0)
    frames = coverage.covering(mint.track, segment, taken, free, count, policy.guard)
    mint = add_anchors(mint, segment, frames, "installed", progress, policy)
    return mint, "budget" if failing_channel(mint, segment) else "accepted"
