"""`planned` placement: rehearse Algorithm 1 on the warp engine, so that a costly engine starts from its anchors."""

import sys
import time
from dataclasses import replace

from aia_core.loop import driver
from aia_core.runtime.progress import Progress
from aia_core.synthesizers.warp import WarpSynthesizer
from aia_core.types.engines import Referee
from aia_core.types.mint import Mint, Policy
from aia_core.types.patch import Patch


class _Rehearsing(WarpSynthesizer):
    """Its anchors reach their neighbours, as those of the engine that it stands in for will."""

    def reach_of(self, anchor: Patch, replaced: Patch) -> int:
        return sys.maxsize


def plan(mint: Mint, policy: Policy, referee: Referee, progress: Progress) -> Mint:
    """The mint with more anchors, and with no other frames or scores."""
    began, frames = time.perf_counter(), sorted(mint.track.observations)
    warp = mint.recipe.swapper.adapt(_Rehearsing())
    recipe = replace(mint.recipe, synthesizer=warp, texture_passes=(), referees={referee.channel: referee})
    draft = replace(mint, recipe=recipe, patches=mint.anchors, scores={}, history=())
    draft = draft.with_synthesized(frames, progress).with_scores(frames, [referee], progress)
    # One anchor is held back for a sag that only the real synthesizer shows.
    rehearsal = replace(policy, placement="adaptive", regenerate="span", budget=max(policy.budget - 1, 2))
    draft = driver.run(draft, rehearsal, progress, lambda _: None)

    # An anchor whose span the warp engine undid is still a good one at a hard frame, and costs the next engine nothing.
    turns = [turn for turn in draft.history if turn.span]
    draft = draft.with_anchors([turn.frame for turn in turns if turn.frame not in draft.anchors], progress)
    turns = [turn if turn.outcome == "pinned" else replace(turn, outcome="planned") for turn in turns]
    return replace(
        mint,
        recipe=replace(mint.recipe, plan=policy),
        anchors=draft.anchors,
        patches=draft.anchors,
        scores={},
        history=(*mint.history, *turns),
        cost=mint.cost.plus("plan", began, swapper_calls=draft.cost.swapper_calls - mint.cost.swapper_calls),
    )
