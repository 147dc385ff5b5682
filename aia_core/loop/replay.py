"""Line 19 of Algorithm 1: replay the recipe on a new anchor's span, and keep the better version."""

import heapq
import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from aia_core.runtime.progress import Progress
from aia_core.types.mint import CHANNELS, Iteration, Mint, Policy, Segment, frames_of

_USUAL = Policy()


def failing_channel(mint: Mint, segment: Segment) -> str | None:
    failing = (c for c in CHANNELS if any(score.margin < 0 for score in mint.scores_in(c, segment).values()))
    return next(failing, None)


def try_anchors(
    mint: Mint, segment: Segment, trials: dict[int, Mint], channel: str, policy: Policy, progress: Progress
) -> Mint:
    """With the anchors in `trials`, and each of their spans regenerated once. A span that gets worse is undone."""
    for gap, frames in _by_gap(mint, segment, trials, policy).items():
        after = mint
        for frame in frames:
            after = _take_frame(after, trials[frame], frame)
        after, span = _with_reach(mint, after, frames, gap, policy)
        # Most spans that get worse do so at their worst frame, and then the rest need not be made.
        worst = _worst_made(after, span) if mint.synthesizer.framewise else []
        after = score_frames(after.with_synthesized(worst, progress), worst, progress)
        if not worst or after.scores["identity"][worst[0]].margin >= _shortfalls(mint, span)[0][0]:
            after = _regenerate_span(after, frames, span, progress, done=worst)
        outcome = "reverted" if _shortfalls(after, span) < _shortfalls(mint, span) else "installed"
        history = (*mint.history, *(iteration(mint, after, frame, channel, span, outcome) for frame in frames))
        mint = replace(after if outcome == "installed" else mint, history=history, cost=after.cost)
    return mint


def add_anchors(
    mint: Mint, segment: Segment, wanted: list[int], outcome: str, progress: Progress, policy: Policy = _USUAL
) -> Mint:
    """With anchors at the `wanted` frames, whatever they score, and each of their spans regenerated once."""
    for gap, frames in _by_gap(mint, segment, wanted, policy).items():
        after, span = _with_reach(mint, _anchored(mint, frames, progress), frames, gap, policy)
        after = _regenerate_span(after, frames, span, progress)
        turns = (iteration(mint, after, frame, "identity", span, outcome) for frame in frames)
        mint = replace(after, history=(*mint.history, *turns))
    return mint


def _by_gap(mint: Mint, segment: Segment, frames: Iterable[int], policy: Policy) -> dict[Segment, list[int]]:
    """`frames` by the anchors on either side of them, or all together if the whole segment is to be regenerated."""
    anchors, gaps = mint.anchors_in(segment), defaultdict(list)
    for frame in frames:
        gap = max(a for a in anchors if a < frame), min(a for a in anchors if a > frame)
        gaps[gap if policy.regenerate == "span" else segment].append(frame)
    return dict(sorted(gaps.items()))


def _with_reach(before: Mint, after: Mint, frames: list[int], gap: Segment, policy: Policy) -> tuple[Mint, Segment]:
    """`after`, with a reach on its new anchors if the synthesizer keeps to one, and the part of `gap` within it."""
    synthesizer = before.synthesizer
    if policy.regenerate != "span" or not synthesizer.framewise:
        return after, gap
    reaches = {frame: synthesizer.reach_of(after.patches[frame], before.patches[frame]) for frame in frames}
    anchors = {**after.anchors, **{frame: replace(after.anchors[frame], reach=r) for frame, r in reaches.items()}}
    first, last = min(frame - r for frame, r in reaches.items()), max(frame + r for frame, r in reaches.items())
    return replace(after, anchors=anchors), (max(first, gap[0]), min(last, gap[1]))


def _inside(span: Segment) -> range:
    return frames_of(span)[1:-1]


def _worst_made(mint: Mint, span: Segment) -> list[int]:
    """The synthesized frame of a span that is furthest under τ, if any is."""
    scores = mint.scores["identity"]
    failing = (frame for frame in _inside(span) if frame not in mint.anchors and scores[frame].margin < 0)
    return heapq.nsmallest(1, failing, key=lambda frame: scores[frame].margin)


def _take_frame(mint: Mint, trial: Mint, frame: int) -> Mint:
    """With one frame's anchor, patch and scores taken from `trial`."""
    taken = {channel: {**scores, **trial.scores_in(channel, (frame, frame))} for channel, scores in mint.scores.items()}
    anchors, patches = {**mint.anchors, frame: trial.anchors[frame]}, {**mint.patches, frame: trial.patches[frame]}
    return replace(mint, anchors=anchors, patches=patches, scores=taken)


def _anchored(mint: Mint, frames: Sequence[int], progress: Progress) -> Mint:
    return score_frames(mint.with_anchors(frames, progress), frames, progress)


def score_frames(mint: Mint, frames: Sequence[int], progress: Progress) -> Mint:
    """With new frames restored as they would be seen, and scored by the referees that look at one frame at a time."""
    referees = [referee for referee in mint.recipe.referees.values() if not referee.reach]
    return mint.with_texture(frames, mint.recipe.texture_passes, progress).with_scores(frames, referees, progress)


def _regenerate_span(mint: Mint, new: list[int], span: Segment, progress: Progress, done: Sequence[int] = ()) -> Mint:
    """The recipe, replayed on what the `new` anchors reach inside a span. Every other frame is held fixed."""
    reached = (f for f in _inside(span) if any(abs(f - at) < (mint.anchors[at].reach or math.inf) for at in new))
    frames = [frame for frame in reached if frame not in mint.anchors and frame not in done]
    mint = score_frames(mint.with_synthesized(frames, progress), frames, progress)
    return mint.with_scores(
        _inside(span), [referee for referee in mint.recipe.referees.values() if referee.reach], progress
    )


def _shortfalls(mint: Mint, span: Segment) -> list[tuple[float, float]]:
    """Orders two versions of a span, channel by channel: by the worst shortfall, then by the total."""
    shortfalls = ([0, *(min(score.margin, 0) for score in mint.scores_in(c, span).values())] for c in CHANNELS)
    return [(min(shortfall), sum(shortfall)) for shortfall in shortfalls]


def iteration(before: Mint, after: Mint, frame: int, channel: str, span: Segment | None, outcome: str) -> Iteration:
    where = span if span and before.recipe.referees[channel].anchors_only else (frame, frame)
    values = (min(m.scores_in(channel, where).values(), key=lambda s: s.margin, default=None) for m in (before, after))
    first, second = (score.value if score else 0.0 for score in values)
    return Iteration(frame, channel, span, first, second, outcome)
