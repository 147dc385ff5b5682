"""The certificate, format 2. docs/certificate.md describes every key."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, astuple
from typing import Any

from aia_core import __version__
from aia_core.media import NOTICE
from aia_core.output.delivery import Delivery
from aia_core.output.verdict import flaws_of, verdict_of
from aia_core.provenance import pattern
from aia_core.referees.expression import ExpressionReferee
from aia_core.referees.identity import IdentityReferee
from aia_core.referees.pulse import PulseReferee
from aia_core.referees.spectral import MIDDLE_FLOOR, SpectralReferee
from aia_core.runtime import assets
from aia_core.types.encoder import Encoder
from aia_core.types.engines import Engine, Score
from aia_core.types.mint import Mint
from aia_core.types.track import Track

FORMAT = 2
Certificate = dict[str, Any]

_PLACES = 5
_SKIN_STATISTICS = ("kurtosis", "real_kurtosis", "autocorrelation", "real_autocorrelation")


def certify(mint: Mint, delivery: Delivery, embeddings: Mapping[str, str]) -> Certificate:
    """Describe a mint that was read back from its saved file and scored by every referee.

    `embeddings` names the folder's private file.
    """
    verdict, reasons = verdict_of(mint)
    track = mint.track
    certificate = {
        "format": FORMAT,
        "synthetic": NOTICE,
        "verdict": verdict,
        "reasons": reasons,
        "frames": track.length,
        "anchors": sorted(mint.anchors),
        "segments": mint.segments,
        "cuts": track.shots[1:],
        "untracked": sorted(track.missed),
        "flaws": [{"reason": reason, "frames": frames} for reason, frames in flaws_of(mint).items()],
        "remarks": list(mint.recipe.swapper.remarks.values()),
        "identity": _identity(mint),
        "expression": _expression(mint),
        "spectral": _spectral(mint),
        "pulse": _pulse(mint),
        "marks": {"watermark": pattern.VERSION, "label": delivery.label},
        "history": [asdict(turn) for turn in mint.history],
        "cost": asdict(mint.cost),
        "consent": {"clip": mint.consent.record(), "faces": [consent.record() for consent in mint.identity.consents]},
        "earlier": [earlier.record() for earlier in mint.consent.lineage.mints],
        "inputs": _inputs(mint, delivery),
        "output": delivery.record(),
        "embeddings": embeddings,
        "models": _models(mint),
        "settings": _settings(mint, delivery.encoding.format),
    }
    return dict(_plain(certificate))


def _plain(value: Any) -> Any:
    """As JSON will give it back, with floats rounded."""
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return round(value, _PLACES) if isinstance(value, float) else value


def _per_frame(mint: Mint, channel: str, read: Callable[[Score], float] = lambda s: s.value) -> list[float | None]:
    scores = mint.scores[channel]
    return [read(scores[frame]) if frame in scores else None for frame in range(mint.track.length)]


def _identity(mint: Mint) -> dict[str, Any]:
    referee = mint.recipe.referees["identity"]
    assert isinstance(referee, IdentityReferee)

    def noted(key: str) -> list[float | None]:
        return _per_frame(mint, "identity", lambda score: score.notes[key])

    def other(judge: IdentityReferee) -> dict[str, Any]:
        return _by_encoder(mint, judge, noted(judge.encoder.name), noted(f"{judge.encoder.name} source"))

    return {
        **_by_encoder(mint, referee, _per_frame(mint, "identity"), noted("source")),
        "further": [other(judge) for judge in referee.further],
        "held_out": referee.held_out and {**other(referee.held_out), "role": "held out"},
        "drivers": mint.recipe.drivers,
        "resemblance": {"score": referee.resemblance, "limit": mint.track.recognizer.same_person},
    }


def _by_encoder(
    mint: Mint, referee: IdentityReferee, to_b: list[float | None], to_a: list[float | None]
) -> dict[str, Any]:
    squares = {frame: astuple(referee.encoder.crop_box(patch.mesh)) for frame, patch in mint.patches.items()}
    return {
        "encoder": referee.encoder.name,
        "role": "driver" if referee.encoder.name in mint.recipe.drivers else "witness",
        "tau": referee.tau,
        "scores": to_b,
        "min": min(score for score in to_b if score is not None),
        "source_scores": to_a,
        "source_max": max(score for score in to_a if score is not None),
        "crops": [squares.get(frame) for frame in range(mint.track.length)],
    }


def _expression(mint: Mint) -> dict[str, Any]:
    referee, scores = mint.recipe.referees["expression"], list(mint.scores["expression"].values())
    assert isinstance(referee, ExpressionReferee)
    means = {action: sum(score.notes[action] for score in scores) / len(scores) for action in scores[0].notes}
    return {"limit": referee.limit, "scores": _per_frame(mint, "expression"), "mean_errors": means}


def _spectral(mint: Mint) -> dict[str, Any]:
    referee, scores = mint.recipe.referees["spectral"], list(mint.scores["spectral"].values())
    assert isinstance(referee, SpectralReferee)
    return {
        "epsilon": referee.epsilon,
        "cutoff": referee.cutoff,
        "scores": _per_frame(mint, "spectral"),
        "max_abs": max(abs(score.value) for score in scores),
        "middle": {"floor": MIDDLE_FLOOR, "scores": _per_frame(mint, "spectral", lambda score: score.notes["middle"])},
        "unmeasured": sorted(frame for frame, score in mint.scores["spectral"].items() if not score.notes["measured"]),
        **{name: sum(score.notes[name] for score in scores) / len(scores) for name in _SKIN_STATISTICS},
    }


def _pulse(mint: Mint) -> dict[str, Any]:
    referee, scores = mint.recipe.referees["pulse"], mint.scores["pulse"]
    assert isinstance(referee, PulseReferee)
    return {"limit": referee.limit, "scores": [scores[a].value if a in scores else None for a in sorted(mint.anchors)]}


def _inputs(mint: Mint, delivery: Delivery) -> dict[str, Any]:
    """Hashes, not names: a file's name is often a person's."""
    clip, (width, height) = mint.track.clip, mint.track.size
    return {
        "clip": {
            "sha256": clip.sha256,
            "start": clip.start,
            "width": width,
            "height": height,
            "rate": str(clip.facts.rate),
            **delivery.of_the_clip(),
        },
        "faces": [{"sha256": portrait.sha256} for portrait in mint.identity.portraits],
    }


def _models(mint: Mint) -> list[dict[str, str]]:
    referee = mint.recipe.referees["identity"]
    assert isinstance(referee, IdentityReferee)
    encoders = (judge.encoder for judge in (referee, *referee.others))
    engines: tuple[Track | Encoder | Engine, ...] = (mint.track, *encoders, mint.recipe.swapper, mint.synthesizer)
    used = dict.fromkeys([assets.CONTENT_SCREEN, *(asset for engine in engines for asset in engine.models)])
    return [{"name": asset.name, "sha256": asset.sha256, "licence": asset.licence} for asset in used]


def _settings(mint: Mint, format: str) -> dict[str, Any]:
    recipe = mint.recipe
    return {
        "version": __version__,
        "subject": mint.track.subject,
        "swapper": recipe.swapper.name,
        "engine": mint.synthesizer.name,
        "engine_settings": mint.synthesizer.settings,
        "texture": [texture_pass.name for texture_pass in recipe.texture_passes],
        "window": recipe.window,
        "loop": asdict(recipe.policy) if recipe.policy else None,
        "plan": asdict(recipe.plan) if recipe.plan else None,
        "format": format,
        "seed": recipe.seed,
        "device": mint.track.device,
    }
