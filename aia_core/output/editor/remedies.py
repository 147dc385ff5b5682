"""What to do about each reason for a flag. It goes by the words of the reasons, which a saved mint has too."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from aia_core.edits.imported import Imported
from aia_core.loop.pins import fixed_anchors
from aia_core.settings import RANGES, frame_numbers
from aia_core.types.mint import Mint, Policy, frames_of

_MORE_ANCHORS = 4


@dataclass(frozen=True)
class Change:
    """A setting's new value, or one more frame for `pins` or `vetoes`, with the words for its button."""

    label: str
    setting: str
    value: int | str


@dataclass(frozen=True)
class Remedy:
    """`frames` fail for this reason, and `worst` is the one to look at. A reason why the loop stopped has neither."""

    reason: str
    frames: tuple[int, ...]
    worst: int | None
    advice: str
    changes: tuple[Change, ...]


Advice = tuple[str, Sequence[Change]]
Adviser = Callable[[Mint, int], Advice]


def remedies(mint: Mint, reasons: Sequence[str]) -> list[Remedy]:
    """One for each reason of a mint that is not accepted."""
    return [_remedy(mint, reason) for reason in reasons]


def _remedy(mint: Mint, reason: str) -> Remedy:
    listed = re.match(r"frames? ([0-9, -]+):", reason)
    frames = frame_numbers(listed[1]) if listed else ()
    channel, advise = next((channel, advise) for words, channel, advise in _RULES if re.search(words, reason))
    scores = mint.scores.get(channel, {})
    middle = frames[len(frames) // 2] if frames else 0
    worst = min((frame for frame in frames if frame in scores), key=lambda frame: scores[frame].margin, default=middle)
    advice, changes = advise(mint, worst)
    if channel == "loop" or not frames:
        return Remedy(reason, (), None, advice, tuple(changes))
    return Remedy(reason, frames, worst, advice, tuple(changes))


def _policy(mint: Mint) -> Policy:
    return mint.recipe.policy or Policy()


def _pin(mint: Mint, frame: int) -> Advice:
    if mint.recipe.policy is None:
        return "AIALoop repairs such frames, by putting anchors on them.", []
    taken = {*fixed_anchors(mint), *_policy(mint).pins}
    segments = (frames_of(segment) for segment in mint.segments if frame in frames_of(segment))
    if any(len(taken.intersection(frames)) >= _policy(mint).budget for frames in segments):
        return f"An anchor on frame {frame} would help, but the budget has no room for one.", []
    advice = f"Pin frame {frame}, so that it is swapped afresh and not made from its neighbours."
    return advice, [Change(f"Pin {frame}", "pins", frame)]


def _anchor_would_help(mint: Mint, frame: int) -> bool:
    """Not where there is one, nor where one was refused, nor where every frame is another tool's."""
    refused = any(turn.frame == frame and turn.outcome == "skipped" for turn in mint.history)
    return frame not in mint.anchors and not refused and mint.recipe.swapper.name != Imported.name


def _an_anchor_passes(mint: Mint) -> bool:
    return any(score.margin >= 0 for frame, score in mint.scores.get("identity", {}).items() if frame in mint.anchors)


def _identity(mint: Mint, frame: int) -> Advice:
    if _anchor_would_help(mint, frame) and _an_anchor_passes(mint):
        return _pin(mint, frame)
    photos = f"Add a sharp photo with the head turned as in frame {frame}, on a second LoadIdentity."
    if mint.recipe.swapper.name == "mesh":
        return f"The mesh swapper is a draft, and fit comes closer. {photos}", [Change("Use fit", "swapper", "fit")]
    return f"The swap itself falls short here, so more anchors would not help. {photos}", []


def _expression(mint: Mint, frame: int) -> Advice:
    if _anchor_would_help(mint, frame):
        return _pin(mint, frame)
    return f"Use a photo with open eyes and a relaxed mouth, or paint frame {frame} through SetAnchor.", []


def _smooth_skin(mint: Mint, frame: int) -> Advice:
    if not mint.recipe.texture_passes:
        return "Restore the skin's detail with BandSplitTransfer and ReGrain.", []
    return "Use a sharper and larger photo, or lower BandSplitTransfer's cutoff.", []


def _pulse(mint: Mint, frame: int) -> Advice:
    policy = _policy(mint)
    if frame in policy.pins:
        return f"The jump is at your own pin. Take it off frame {frame}, or pin a frame beside it too.", []
    if frame in fixed_anchors(mint) or frame not in mint.anchors:
        return f"Frame {frame} must be an anchor. Trim the clip by a frame or two, or pin a frame near it.", []
    return f"Veto frame {frame}, so that the loop anchors another.", [Change(f"Veto {frame}", "vetoes", frame)]


def _budget(mint: Mint, frame: int) -> Advice:
    if not _an_anchor_passes(mint):
        return "The anchors fail too, so a larger budget would not help.", []
    budget = min(_policy(mint).budget + _MORE_ANCHORS, int(RANGES["budget"][1]))
    return "Give the loop more anchors.", [Change(f"Budget {budget}", "budget", budget)]


def _exhausted(mint: Mint, frame: int) -> Advice:
    if any(turn.outcome == "skipped" for turn in mint.history):
        return "The anchors that it tried failed too, so a larger budget would not help.", []
    guard = _policy(mint).guard
    changes = [Change(f"Guard {guard // 2}", "guard", guard // 2)] if guard else []
    return "Every other frame is vetoed or too near an anchor. Lower the guard, or remove a veto.", changes


def _saying(advice: str) -> Adviser:
    return lambda mint, frame: (advice, [])


_TRIM = "trim these frames off with LoadClip's start and frames"
_CUT_OUT = "Draw it on a mask for PoseExtract's cut_from_matte"

# The first line whose pattern is in a reason gives the channel that ranks its frames, and the advice.
_RULES: tuple[tuple[str, str, Adviser], ...] = (
    ("spent its budget", "loop", _budget),
    ("no frame left", "loop", _exhausted),
    ("no independent witness", "", _saying("Set IdentityScore's further to an encoder that the swapper never uses.")),
    ("consent records", "", _saying("Load the earlier mint's saved video, or swap both people with AddPerson.")),
    ("clip's own person", "", _saying("If they are two people, choose a photo in which they differ more plainly.")),
    ("identity below|closer to the clip's own face", "identity", _identity),
    ("expression", "expression", _expression),
    ("smoother", "spectral", _smooth_skin),
    ("noisier", "spectral", _saying("Use a photo with less grain, or raise BandSplitTransfer's cutoff.")),
    ("is blurred", "spectral", _saying("Use a sharper and larger photo. The texture steps cannot restore this much.")),
    ("too little bare skin", "spectral", _saying(f"Check any mask that hides the face, or {_TRIM}.")),
    ("jumps", "pulse", _pulse),
    ("in view twice", "", _saying(f"Crop or cover the second face before minting, or {_TRIM}.")),
    ("may be the subject's", "", _saying(f"If it is the subject, mint that shot by itself, or {_TRIM}.")),
    ("real face may show", "", _saying(f"Look for the real face. If it shows, {_TRIM}.")),
    ("matte is in doubt", "", _saying(f"See what crosses the face. {_CUT_OUT}, or {_TRIM}.")),
    ("mouth is half hidden", "", _saying(f"Look at the lips beside what hides them. If they are wrong, {_TRIM}.")),
    ("into profile", "", _saying(f"Use WanAnchoredSynth, which draws without the mesh, or {_TRIM}.")),
    ("", "", _saying(f"Look closely. If they are not fit to use, {_TRIM}.")),
)
