"""A mint as the editor's timeline draws it: plain data, with None where a frame has no score."""

from collections.abc import Callable
from typing import Any

from aia_core.loop.placement import eligible
from aia_core.output.sheet import worst_frame
from aia_core.output.verdict import verdict_of
from aia_core.referees.expression import ExpressionReferee
from aia_core.referees.identity import IdentityReferee
from aia_core.referees.spectral import SpectralReferee
from aia_core.types.engines import Score
from aia_core.types.mint import CHANNELS, Mint, Policy


def timeline(mint: Mint) -> dict[str, Any]:
    """The scores and the verdict are those before saving, and are left out until a referee has given them."""
    track, recipe = mint.track, mint.recipe
    data: dict[str, Any] = {
        "frames": track.length,
        "made": sorted(mint.patches),
        "anchors": sorted(mint.anchors),
        "guarded": _guarded(mint),
        "cuts": list(track.shots[1:]),
        "untracked": [frame for frame in range(track.length) if frame not in track.observations],
        "failing": sorted({f for c in CHANNELS for f, score in mint.scores.get(c, {}).items() if score.margin < 0}),
        "focus": worst_frame(mint),
    }
    if isinstance(identity := recipe.referees.get("identity"), IdentityReferee):
        source = _curve(mint, "identity", lambda score: score.notes["source"])
        data["identity"] = {"limit": identity.tau, "scores": _curve(mint, "identity"), "source": source}
    if isinstance(spectral := recipe.referees.get("spectral"), SpectralReferee):
        data["spectral"] = {"limit": spectral.epsilon, "scores": _curve(mint, "spectral")}
    if isinstance(expression := recipe.referees.get("expression"), ExpressionReferee):
        data["expression"] = {"limit": expression.limit, "scores": _curve(mint, "expression")}
    if mint.scores:
        data["verdict"], data["reasons"] = verdict_of(mint)
    return data


def _guarded(mint: Mint) -> list[int]:
    """The frames that lie in the guard window of an anchor of their own segment."""
    policy = Policy(guard=mint.recipe.policy.guard) if mint.recipe.policy else Policy()
    free = {frame for segment in mint.segments for frame in eligible(segment, mint.anchors_in(segment), policy)}
    return sorted(mint.track.observations.keys() - free)


def _curve(mint: Mint, channel: str, read: Callable[[Score], float] = lambda s: s.value) -> list[float | None]:
    values = {frame: round(read(score), 4) for frame, score in mint.scores[channel].items()}
    return [values.get(frame) for frame in range(mint.track.length)]
