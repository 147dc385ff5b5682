"""The other ways to spend a segment's budget: the paper's uniform baseline, and two of our own."""

from aia_core.loop import coverage, placement
from aia_core.loop.candidates import Candidates
from aia_core.loop.replay import add_anchors, failing_channel, try_anchors
from aia_core.loop.scheduler import Watch
from aia_core.runtime.progress import Progress
from aia_core.types.mint import Mint, Policy, Segment


def batch(mint: Mint, segment: Segment, policy: Policy, progress: Progress, watch: Watch) -> tuple[Mint, str]:
    """Every anchor that the scores ask for goes in before anything is regenerated, so no span is paid for twice."""
    taken = mint.anchors_in(segment)
    spent, swaps = len(taken), Candidates(segment, policy, progress)
    while channel := failing_channel(mint, segment):
        if spent >= policy.budget:
            return mint, "budget"
        trials: dict[int, Mint] = {}
        while spent + len(trials) < policy.budget:
            candidates = placement.eligible(segment, taken, policy)
            frame = placement.neediest(candidates, mint.scores_in(channel, segment), mint.anchors_in(segment), trials)
            if frame is None:
                break
            mint, trial = swaps.swap_and_score(mint, frame, channel)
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
