"""What a turn of the loop does to a mint: vet an anchor, replay the recipe on its span, and keep the better version."""

from collections.abc import Sequence
from dataclasses import replace

from aia_core.mint import CHANNELS, Iteration, Mint, Policy, Segment, frames_of
from aia_core.progress import Progress


def failing_channel(mint: Mint, segment: Segment) -> str | None:
    failing = (c for c in CHANNELS if any(score.margin < 0 for score in mint.scores_in(c, segment).values()))
    return next(failing, None)


def vetted(mint: Mint, frame: int, progress: Progress) -> tuple[Mint, Mint | None]:
    """Swap one frame. Returns the mint, charged for it, and a trial with the anchor in, or None if that is bad."""
    trial = _anchored(mint, [frame], progress)
    mint = replace(mint, cost=trial.cost)
    if trial.scores["identity"][frame].margin >= 0:
        return mint, trial
    return replace(mint, history=(*mint.history, _turn(mint, trial, frame, "identity", None, "skipped"))), None


def tried(
    mint: Mint, segment: Segment, trials: dict[int, Mint], channel: str, policy: Policy, progress: Progress
) -> Mint:
    """With the anchors in `trials`, and each of their spans regenerated once. A span that gets worse is undone."""
    spans = {frame: _span(mint, segment, [frame]) if policy.regenerate == "span" else segment for frame in trials}
    for span in sorted(set(spans.values())):
        frames, after = [frame for frame in trials if spans[frame] == span], mint
        for frame in frames:
            after = _adopted(after, trials[frame], frame)
        after = _regenerated(after, span, progress)
        outcome = "reverted" if _standing(after, span) < _standing(mint, span) else "installed"
        history = (*mint.history, *(_turn(mint, after, frame, channel, span, outcome) for frame in frames))
        mint = replace(after if outcome == "installed" else mint, history=history, cost=after.cost)
    return mint


def installed(mint: Mint, segment: Segment, frames: list[int], outcome: str, progress: Progress) -> Mint:
    """With anchors at `frames`, whatever they score, and one regeneration for them all."""
    if not frames:
        return mint
    span = _span(mint, segment, frames)
    after = _regenerated(_anchored(mint, frames, progress), span, progress)
    turns = (_turn(mint, after, frame, "identity", span, outcome) for frame in frames)
    return replace(after, history=(*mint.history, *turns))


def _adopted(mint: Mint, trial: Mint, frame: int) -> Mint:
    """With one frame's anchor, patch and scores taken from `trial`."""
    taken = {channel: {**scores, **trial.scores_in(channel, (frame, frame))} for channel, scores in mint.scores.items()}
    anchors, patches = {**mint.anchors, frame: trial.anchors[frame]}, {**mint.patches, frame: trial.patches[frame]}
    return replace(mint, anchors=anchors, patches=patches, scores=taken)


def _span(mint: Mint, segment: Segment, frames: Sequence[int]) -> Segment:
    anchors = mint.anchors_in(segment)
    return max(a for a in anchors if a < min(frames)), min(a for a in anchors if a > max(frames))


def _anchored(mint: Mint, frames: Sequence[int], progress: Progress) -> Mint:
    """With new anchors, restored and scored as they would be seen."""
    referees = [referee for referee in mint.recipe.referees.values() if referee.reach == 0]
    mint = mint.swapped(frames, progress).finished(frames, mint.recipe.finishers, progress)
    return mint.scored(frames, referees, progress)


def _regenerated(mint: Mint, span: Segment, progress: Progress) -> Mint:
    """The recipe, replayed between the anchors of a span. Every other frame is held fixed."""
    frames = [frame for frame in frames_of(span) if frame not in mint.anchors]
    mint = mint.synthesized(frames, progress).finished(frames, mint.recipe.finishers, progress)
    for referee in mint.recipe.referees.values():
        mint = mint.scored(frames_of(span)[1:-1] if referee.reach else frames, [referee], progress)
    return mint


def _standing(mint: Mint, span: Segment) -> list[tuple[float, float]]:
    """Orders two versions of a span, channel by channel: by the worst shortfall, then by the total."""
    shortfalls = ([0, *(min(score.margin, 0) for score in mint.scores_in(c, span).values())] for c in CHANNELS)
    return [(min(shortfall), sum(shortfall)) for shortfall in shortfalls]


def _turn(before: Mint, after: Mint, frame: int, channel: str, span: Segment | None, outcome: str) -> Iteration:
    where = span if span and channel == "pulse" else (frame, frame)
    values = (min(m.scores_in(channel, where).values(), key=lambda s: s.margin, default=None) for m in (before, after))
    first, second = (score.value if score else 0.0 for score in values)
    return Iteration(frame, channel, span, first, second, outcome)
