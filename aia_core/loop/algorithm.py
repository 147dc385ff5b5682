"""Algorithm 1 of the AIA paper, from line 5 on, for one segment. Lines 2 to 4 are in `steps`.

docs/architecture.md lists where the code departs from the paper.
"""

from aia_core.loop import placement
from aia_core.loop.candidates import Candidates
from aia_core.loop.replay import failing_channel, try_anchors
from aia_core.loop.scheduler import Watch
from aia_core.runtime.progress import Progress
from aia_core.types.mint import Mint, Policy, Segment


def adaptive(mint: Mint, segment: Segment, policy: Policy, progress: Progress, watch: Watch) -> tuple[Mint, str]:
    """The mint, and why the loop ended. A mint always carries its scores, which is line 6."""
    taken = mint.anchors_in(segment)  # The set A, and the frames that were tried in vain.
    spent, candidates = len(taken), Candidates(segment, policy, progress)
    while channel := failing_channel(mint, segment):  # lines 5 and 7
        if spent >= policy.budget:  # line 10
            return mint, "budget"  # line 11
        eligible = placement.eligible(segment, taken, policy)  # line 13
        if not eligible or candidates.all_refused(mint, channel):  # line 14
            return mint, "exhausted"  # line 15
        frame = placement.worst(eligible, mint.scores_in(channel, segment))  # line 17
        taken.append(frame)
        mint, anchor = candidates.swap_and_score(mint, frame, channel, taken)  # line 18
        if anchor:
            mint = try_anchors(mint, segment, {frame: anchor}, channel, policy, progress)  # line 19
            spent += 1
        watch(mint)
    return mint, "accepted"  # line 8
