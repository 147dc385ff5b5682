"""A mint as the editor's timeline draws it: plain data, with None where a frame has no score."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from typing import Any

from aia_core.loop.pins import fixed_anchors, remarks
from aia_core.loop.placement import eligible
from aia_core.output.editor.remedies import remedies
from aia_core.output.sheet import worst_frame
from aia_core.output.verdict import verdict_of
from aia_core.referees.expression import ExpressionReferee
from aia_core.referees.identity import IdentityReferee
from aia_core.referees.spectral import SpectralReferee
from aia_core.types.certificate import per_person, whose
from aia_core.types.engines import Score
from aia_core.types.mint import Mint, Policy

_ONLY_ANCHORS = "No verdict: only the anchors are made. Put WarpAnchoredSynth or WanAnchoredSynth before this node."
_NO_IDENTITY = "No verdict yet: the likeness is not scored. IdentityScore does that."


def timeline(mint: Mint) -> dict[str, Any]:
    """The scores and the verdict are those before saving, and are left out until referees have given them."""
    track, recipe = mint.track, mint.recipe
    data: dict[str, Any] = {
        "frames": track.length,
        "made": sorted(mint.patches),
        "anchors": sorted(mint.anchors),
        "guarded": _guarded(mint),
        "cuts": list(track.shots[1:]),
        "untracked": [frame for frame in range(track.length) if frame not in track.observations],
        "fixed": fixed_anchors(mint),
        "remarks": remarks(mint),
        "focus": worst_frame(mint),
    }
    if isinstance(identity := recipe.referees.get("identity"), IdentityReferee):
        source = _curve(mint, "identity", lambda score: score.notes["source"])
        data["identity"] = {"limit": identity.tau, "scores": _curve(mint, "identity"), "source": source}
    if isinstance(spectral := recipe.referees.get("spectral"), SpectralReferee):
        data["spectral"] = {"limit": spectral.epsilon, "scores": _curve(mint, "spectral")}
    if isinstance(expression := recipe.referees.get("expression"), ExpressionReferee):
        data["expression"] = {"limit": expression.limit, "scores": _curve(mint, "expression")}
    if recipe.synthesizer is None:
        return data | {"note": _ONLY_ANCHORS} if mint.scores else data
    if mint.scores:
        verdict, reasons = verdict_of(mint)
        unjudged = verdict == "accepted" and "identity" not in mint.scores  # The unswapped clip would pass.
        data |= {"note": _NO_IDENTITY} if unjudged else _judgement(mint, verdict, reasons)
    return data


def certified(mint: Mint, certificate: Mapping[str, Any]) -> dict[str, Any]:
    """What replaces part of `timeline` once the mint is saved: the scores and the verdict of the saved pixels.

    Of several people, the curves and the remedies are the first one's, and `others` has the reasons of the rest.
    """
    own, *others = per_person(certificate)
    identity, spectral, expression = (own[channel] for channel in ("identity", "spectral", "expression"))
    return {
        "identity": {"limit": identity["tau"], "scores": identity["scores"], "source": identity["source_scores"]},
        "expression": {"limit": expression["limit"], "scores": expression["scores"]},
        "spectral": spectral["epsilon"] and {"limit": spectral["epsilon"], "scores": spectral["scores"]},
        **_judgement(mint, own["verdict"], own["reasons"]),
        "verdict": certificate["verdict"],
        "verdicts": [whose(one) + one["verdict"] for one in (own, *others) if others],
        "others": [
            f"{whose(one)}{reason}." for one in others if one["verdict"] != "accepted" for reason in one["reasons"]
        ],
    }


def _judgement(mint: Mint, verdict: str, reasons: Sequence[str]) -> dict[str, Any]:
    found = [] if verdict == "accepted" else remedies(mint, reasons)
    return {
        "verdict": verdict,
        "reasons": reasons,
        "remedies": [asdict(remedy) for remedy in found],
        "focus": next((remedy.worst for remedy in found if remedy.worst is not None), worst_frame(mint)),
    }


def _guarded(mint: Mint) -> list[int]:
    """The frames that lie in the guard window of an anchor of their own segment."""
    policy = Policy(guard=mint.recipe.policy.guard) if mint.recipe.policy else Policy()
    free = {frame for segment in mint.segments for frame in eligible(segment, mint.anchors_in(segment), policy)}
    return sorted(mint.track.observations.keys() - free)


def _curve(mint: Mint, channel: str, read: Callable[[Score], float] = lambda s: s.value) -> list[float | None]:
    values = {frame: round(read(score), 4) for frame, score in mint.scores[channel].items()}
    return [values.get(frame) for frame in range(mint.track.length)]
