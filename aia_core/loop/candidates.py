"""Line 18 of Algorithm 1, with the paper's rule that a bad anchor is never installed, and two ways to save time."""

import itertools
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

from aia_core.loop import placement
from aia_core.loop.replay import failing_channel, iteration, score_frames
from aia_core.runtime.progress import Progress
from aia_core.types.mint import Mint, Policy, Segment

_AHEAD = 1
_HOPELESS = -0.005  # Restoring texture hardly moves an identity score, so an anchor this far short gets none.


@dataclass
class Candidates:
    """Makes and scores one segment's anchors. An anchor depends on no other, so one made early stays good."""

    segment: Segment
    policy: Policy
    progress: Progress
    _made: dict[int, Mint] = field(default_factory=dict)

    def swap_and_score(
        self, mint: Mint, frame: int, channel: str, taken: Collection[int] = ()
    ) -> tuple[Mint, Mint | None]:
        """The mint, charged for the work, and a trial with the anchor in, or None if that is bad or no help.

        Given the frames that are `taken`, it may make the likely next anchors too, which changes no decision.
        """
        if frame not in self._made:
            frames = [frame, *self._likely_next(mint, taken)]
            self._made |= dict.fromkeys(frames, self._trial(mint, frames))
            mint = replace(mint, cost=self._made[frame].cost)
        trial = self._made.pop(frame)
        if trial.scores["identity"][frame].margin < 0:
            channel = "identity"
        elif _improves(mint, trial, frame, channel):
            return mint, trial
        return replace(mint, history=(*mint.history, iteration(mint, trial, frame, channel, None, "skipped"))), None

    def all_refused(self, mint: Mint, channel: str) -> bool:
        """Whether every failing frame lies in the guard window of an anchor that was skipped, or is an anchor."""
        if mint.recipe.referees[channel].anchors_only:
            return False
        skipped = [turn.frame for turn in mint.history if turn.outcome == "skipped"]
        failing = (frame for frame, score in mint.scores_in(channel, self.segment).items() if score.margin < 0)
        near = (
            frame in mint.anchors or any(abs(frame - at) <= self.policy.guard for at in skipped) for frame in failing
        )
        return bool(skipped) and all(near)

    def _likely_next(self, mint: Mint, taken: Collection[int]) -> list[int]:
        """Refusals come in runs, so after one a batched swapper makes a few anchors together."""
        refused = mint.history and mint.history[-1].outcome == "skipped"
        if not (taken and refused and mint.recipe.swapper.batched and (channel := failing_channel(mint, self.segment))):
            return []
        eligible = placement.eligible(self.segment, taken, self.policy)
        order = placement.worst_first(eligible, mint.scores_in(channel, self.segment), self.policy.guard)
        return list(itertools.islice((frame for frame in order if frame not in self._made), _AHEAD))

    def _trial(self, mint: Mint, frames: Sequence[int]) -> Mint:
        """A hopeless anchor keeps the score that it has as the swapper made it."""
        mint = mint.with_anchors(frames, self.progress)
        mint = mint.with_scores(frames, [mint.recipe.referees["identity"]], self.progress)
        hopeful = [frame for frame in frames if mint.scores["identity"][frame].margin >= _HOPELESS]
        return score_frames(mint, hopeful, self.progress)


def _improves(mint: Mint, trial: Mint, frame: int, channel: str) -> bool:
    """Whether the anchor scores better than the frame that it would replace, if the channel scores that frame."""
    before = mint.scores[channel].get(frame)
    return before is None or trial.scores[channel][frame].margin > before.margin
