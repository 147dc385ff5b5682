"""Algorithm 1 of the AIA paper, from line 5 on, with the spectral and pulse channels of sections 3.4 and 3.1.

Lines 2 to 4 are the steps upstream: the reference embedding, the boundary anchors and the first synthesis.
"""

from collections.abc import Callable
from dataclasses import replace

from aia_core import placement
from aia_core.mint import CHANNELS, Iteration, Mint, Policy, Segment, frames_of
from aia_core.progress import Progress, counted

Watch = Callable[[Mint], None]
"""Called with the mint after each turn of the loop."""


def run(mint: Mint, policy: Policy, progress: Progress, watch: Watch) -> Mint:
    """Close the loop on each segment of a mint that is synthesized and scored."""
    place, exits = adaptive if policy.placement == "adaptive" else uniform, {}
    for segment in counted(mint.segments, "Anchoring", len(mint.segments), progress):
        pins = [frame for frame in frames_of(segment) if frame in policy.pins and frame not in mint.anchors]
        mint, exits[segment] = place(
            _installed(mint, segment, pins, "pinned", progress), segment, policy, progress, watch
        )
        watch(mint)
    # A segment's pulse at a shared boundary can change after the loop has left it.
    exits |= {s: "exhausted" for s, why in exits.items() if why == "accepted" and _failing_channel(mint, s)}
    return replace(mint, exits=exits)


def adaptive(mint: Mint, segment: Segment, policy: Policy, progress: Progress, watch: Watch) -> tuple[Mint, str]:
    taken = mint.anchors_in(segment)  # The anchors, and the frames that were tried in vain.
    spent = len(taken)
    while channel := _failing_channel(mint, segment):  # line 7
        if spent >= policy.budget:  # line 10
            return mint, "budget"
        candidates = placement.eligible(segment, taken, policy)  # line 13
        if not candidates:  # line 14
            return mint, "exhausted"
        frame = placement.worst(candidates, mint.scores_in(channel, segment))  # line 17
        mint = _try_anchor(mint, segment, frame, channel, policy, progress)  # lines 18 and 19
        taken.append(frame)
        spent += mint.history[-1].span is not None  # A reverted span was paid for too.
        watch(mint)
    return mint, "accepted"


def uniform(mint: Mint, segment: Segment, policy: Policy, progress: Progress, watch: Watch) -> tuple[Mint, str]:
    """The paper's baseline: the whole budget at even steps, whatever the scores, and one more synthesis."""
    taken = mint.anchors_in(segment)
    free = placement.eligible(segment, taken, policy)
    frames = [frame for frame in placement.uniform(segment, policy.budget, policy.guard) if frame in free]
    mint = _installed(mint, segment, frames[: max(policy.budget - len(taken), 0)], "installed", progress)
    return mint, "budget" if _failing_channel(mint, segment) else "accepted"


def _try_anchor(mint: Mint, segment: Segment, frame: int, channel: str, policy: Policy, progress: Progress) -> Mint:
    """Swap one frame and regenerate its span. The mint stays as it was if the anchor is bad or the span gets worse."""
    after, span = _anchored(mint, [frame], progress), None
    if after.scores["identity"][frame].margin < 0:
        outcome = "skipped"
    else:
        span = _span(mint, segment, [frame]) if policy.regenerate == "span" else segment
        after = _regenerated(after, span, progress)
        outcome = "reverted" if _standing(after, span) < _standing(mint, span) else "installed"
    turn = _turn(mint, after, frame, channel if span else "identity", span, outcome)
    return replace(after if outcome == "installed" else mint, history=(*mint.history, turn), cost=after.cost)


def _installed(mint: Mint, segment: Segment, frames: list[int], outcome: str, progress: Progress) -> Mint:
    """With anchors at `frames`, whatever they score, and one regeneration for them all."""
    if not frames:
        return mint
    span = _span(mint, segment, frames)
    after = _regenerated(_anchored(mint, frames, progress), span, progress)
    turns = (_turn(mint, after, frame, "identity", span, outcome) for frame in frames)
    return replace(after, history=(*mint.history, *turns))


def _span(mint: Mint, segment: Segment, frames: list[int]) -> Segment:
    anchors = mint.anchors_in(segment)
    return max(a for a in anchors if a < min(frames)), min(a for a in anchors if a > max(frames))


def _anchored(mint: Mint, frames: list[int], progress: Progress) -> Mint:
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


def _failing_channel(mint: Mint, segment: Segment) -> str | None:
    failing = (c for c in CHANNELS if any(score.margin < 0 for score in mint.scores_in(c, segment).values()))
    return next(failing, None)


def _standing(mint: Mint, span: Segment) -> list[tuple[float, float]]:
    """Orders two versions of a span, channel by channel: by the worst shortfall, then by the total."""
    shortfalls = ([0, *(min(score.margin, 0) for score in mint.scores_in(c, span).values())] for c in CHANNELS)
    return [(min(shortfall), sum(shortfall)) for shortfall in shortfalls]


def _turn(before: Mint, after: Mint, frame: int, channel: str, span: Segment | None, outcome: str) -> Iteration:
    where = span if span and channel == "pulse" else (frame, frame)
    values = (min(m.scores_in(channel, where).values(), key=lambda s: s.margin, default=None) for m in (before, after))
    first, second = (score.value if score else 0.0 for score in values)
    return Iteration(frame, channel, span, first, second, outcome)
