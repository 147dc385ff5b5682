"""A mint's verdict, and the reasons for it in plain words."""

from collections import defaultdict
from collections.abc import Iterable

from aia_core.referees.identity import IdentityReferee
from aia_core.tracking.view import flaws
from aia_core.types.mint import CHANNELS, Mint, frames_of
from aia_core.types.track import runs

_NO_WITNESS = "no independent witness: every encoder that judges identity also drove the engine"
_SAME_PERSON = "the photo seems to show the clip's own person, so nobody has been replaced; use someone else's photo"
_RECORDS_LOST = (
    "the clip has AIA's watermark, but not the consent records of the mint that it came from; "
    "use that mint's own saved video"
)
_EXITS = {
    "budget": "the loop spent its budget of anchors",
    "exhausted": "the loop found no frame left that would take a good anchor",
}


def verdict_of(mint: Mint) -> tuple[str, list[str]]:
    """`accepted`, `flagged` or `rejected`, from the mint's scores as they stand."""
    faults: dict[str, list[int]] = defaultdict(list)
    for frame, reason in sorted(mint.track.exposures.items()):
        faults[reason].append(frame)
    faults.update(flaws_of(mint))
    identity = mint.recipe.referees.get("identity")
    if isinstance(identity, IdentityReferee) and set(identity.judges) <= set(mint.recipe.drivers):
        faults[_NO_WITNESS] += mint.patches
    if isinstance(identity, IdentityReferee) and identity.resemblance >= mint.track.recognizer.same_person:
        faults[_SAME_PERSON] += mint.patches
    for channel in CHANNELS:
        for frame, score in mint.scores.get(channel, {}).items():
            if score.margin < 0:
                faults[score.fault].append(frame)
    if not faults:
        held = ", ".join(c for c in CHANNELS if mint.scores.get(c) and _is_gate(mint, c))
        return "accepted", [f"{frame_list(mint.patches)}: within limits on every channel ({held})"]
    reasons = [f"{frame_list(frames)}: {fault}" for fault, frames in faults.items()]
    for exit_, words in _EXITS.items():
        if frames := {frame for segment, why in mint.exits.items() if why == exit_ for frame in frames_of(segment)}:
            reasons.append(f"{frame_list(frames)}: {words}")
    policy = mint.recipe.policy
    return "rejected" if policy and policy.on_failure == "reject" else "flagged", reasons


def flaws_of(mint: Mint) -> dict[str, list[int]]:
    """The frames that fail whatever they score, by reason."""
    unrecorded = mint.track.marked and not mint.consent.lineage.mints
    return flaws(mint) | ({_RECORDS_LOST: sorted(mint.patches)} if unrecorded else {})


def _is_gate(mint: Mint, channel: str) -> bool:
    return any(score.fault for score in mint.scores[channel].values())


def frame_list(frames: Iterable[int]) -> str:
    """As in "frames 0-4, 9"."""
    groups = runs(frames)
    words = ", ".join(str(run[0]) if len(run) == 1 else f"{run[0]}-{run[-1]}" for run in groups)
    return f"frame {words}" if words.isdigit() else f"frames {words}"
