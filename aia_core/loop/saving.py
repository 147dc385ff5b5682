"""Make the loop's `accepted` hold once the mint is marked and encoded, which moves every score a little.

A fixed allowance would have to be as large as the worst move, and would fail many frames that are fine. So frames near
a limit are scored again from a trial save, and the loop goes on with those that fail there.
"""

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from aia_core.loop import driver
from aia_core.loop.replay import failing_channel
from aia_core.loop.scheduler import Watch
from aia_core.referees.identity import IdentityReferee
from aia_core.runtime.progress import Progress
from aia_core.types.engines import Referee
from aia_core.types.mint import Mint, Policy

TrialSave = Callable[[Mint, Sequence[int], Progress], Iterable[Mint]]
"""The mint as it may be saved, in one version or more, of which at least these frames will be scored."""

_NEAR = {"expression": 0.3, "spectral": 0.4, "pulse": 0.15}  # Well above the largest moves in docs/tuning.md.
_REPAIRING = ("adaptive", "batch", "planned")  # The other placements go by no score.


def run(mint: Mint, policy: Policy, trial: TrialSave, progress: Progress, watch: Watch) -> Mint:
    """`driver.run`, again for as long as a trial save finds a fault and the loop finds a new anchor for it."""
    mint = driver.run(mint, policy, progress, watch)
    while True:
        tried = _with_faults_of_saving(mint, trial, progress)
        broken = [s for s, why in tried.exits.items() if why == "accepted" and failing_channel(tried, s)]
        if not broken:
            return tried
        if policy.placement not in _REPAIRING:
            return replace(tried, exits={**tried.exits, **dict.fromkeys(broken, "budget")})
        again = driver.run(replace(tried, segments=tuple(broken)), policy, progress, watch)
        mint = replace(again, segments=mint.segments, exits={**mint.exits, **again.exits})
        if mint.anchors.keys() == tried.anchors.keys():
            return mint


def _with_faults_of_saving(mint: Mint, trial: TrialSave, progress: Progress) -> Mint:
    """With the saved score in the place of each that passes now and would fail then."""
    accepted, referees = [segment for segment, why in mint.exits.items() if why == "accepted"], mint.recipe.referees
    near = {
        channel: sorted(
            {f for s in accepted for f, score in mint.scores_in(channel, s).items() if score.margin < _near(referee)}
        )
        for channel, referee in referees.items()
    }
    if not any(near.values()):
        return mint
    began, scores = time.perf_counter(), {channel: dict(own) for channel, own in mint.scores.items()}
    reaches = ((frame, referees[channel].reach) for channel, frames in near.items() for frame in frames)
    needed = {frame + step for frame, reach in reaches for step in range(-reach, reach + 1)} & mint.patches.keys()
    for saved in trial(mint, sorted(needed), progress):
        for channel, frames in near.items():
            for frame, score in referees[channel].score(saved.track, saved.patches, saved.anchors.keys(), frames):
                progress("Trial save", frame, mint.track.length)
                if score.margin < 0 <= scores[channel][frame].margin:
                    scores[channel][frame] = replace(score, fault=f"{score.fault}, once marked and saved")
    return replace(mint, scores=scores, cost=mint.cost.plus("trial save", began))


def _near(referee: Referee) -> float:
    """The margin under which saving could make a frame fail."""
    return referee.saving_cost if isinstance(referee, IdentityReferee) else _NEAR.get(referee.channel, 0.0)
