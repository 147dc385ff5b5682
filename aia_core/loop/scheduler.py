"""Run the loop on each segment by itself, and join the results.

A turn of the loop often waits on a single frame. On a CPU, with engines that work frame by frame, a few segments
therefore run side by side. The result is the same either way.
"""

import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Generator
from concurrent.futures import CancelledError, wait
from contextlib import closing
from dataclasses import replace

from aia_core.runtime import executor
from aia_core.runtime.progress import Progress, counted
from aia_core.types.mint import Cost, Mint, Segment, frames_of

Watch = Callable[[Mint], None]
"""Called with the mint as the loop changes it."""

Work = Callable[[Mint, Segment, Progress, Watch], Mint]

_STAGE = "Anchoring"
_SEGMENTS_AT_ONCE = 3
_POLL = 0.1  # Seconds.


def by_segment(mint: Mint, work: Work, progress: Progress, watch: Watch) -> Mint:
    """`progress` and `watch` are called on the calling thread only."""
    start = replace(mint, history=(), cost=Cost())
    light = mint.recipe.swapper.batched and mint.synthesizer.framewise
    run = (
        _side_by_side if light and len(mint.segments) > 1 and executor.threads_for(mint.track.device) > 1 else _in_turn
    )
    before, began = mint.cost, time.perf_counter()
    mint, edges = replace(mint, cost=Cost()), set[int]()

    def show(parts: dict[Segment, Mint]) -> None:
        shown = mint
        for segment, part in parts.items():
            shown = _joined(shown, segment, part)
        watch(replace(shown, cost=before + shown.cost))

    with closing(run(start, work, progress, show)) as parts:
        for segment, part in zip(mint.segments, parts, strict=True):
            mint = _joined(mint, segment, part)
            edges.update(segment if any(turn.span for turn in part.history) else ())
            show({})
    mint = replace(mint, cost=before + mint.cost.within(time.perf_counter() - began))
    # A score that looks across a shared boundary has seen the changes on one side of it only.
    shared = Counter(frame for segment in mint.segments for frame in segment)
    wide = [referee for referee in mint.recipe.referees.values() if referee.reach]
    return mint.with_scores([frame for frame in edges if shared[frame] > 1], wide, progress)


def _joined(mint: Mint, segment: Segment, part: Mint) -> Mint:
    frames = frames_of(segment)
    return replace(
        mint,
        anchors={**mint.anchors, **{frame: patch for frame, patch in part.anchors.items() if frame in frames}},
        patches={**mint.patches, **{frame: part.patches[frame] for frame in frames}},
        scores={channel: {**scores, **part.scores_in(channel, segment)} for channel, scores in mint.scores.items()},
        history=(*mint.history, *part.history),
        exits={**mint.exits, segment: part.exits[segment]} if segment in part.exits else mint.exits,
        cost=mint.cost + part.cost,
    )


_Show = Callable[[dict[Segment, Mint]], None]


def _in_turn(mint: Mint, work: Work, progress: Progress, show: _Show) -> Generator[Mint, None, None]:
    def done(segment: Segment) -> Mint:
        return work(mint, segment, progress, lambda part: show({segment: part}))

    yield from map(done, counted(mint.segments, _STAGE, len(mint.segments), progress))


def _side_by_side(mint: Mint, work: Work, progress: Progress, show: _Show) -> Generator[Mint, None, None]:
    stop, changed, latest = threading.Event(), threading.Event(), dict[Segment, Mint]()

    def go_on(*_: object) -> None:
        if stop.is_set():
            raise CancelledError

    def done(segment: Segment) -> Mint:
        def note(part: Mint) -> None:
            latest[segment] = part
            changed.set()

        return work(mint, segment, go_on, note)

    with executor.coordinators(_SEGMENTS_AT_ONCE) as pool:
        pending = deque(pool.submit(done, segment) for segment in mint.segments)
        try:
            for index, segment in enumerate(counted(mint.segments, _STAGE, len(mint.segments), progress)):
                while wait([pending[0]], _POLL).not_done:
                    progress(_STAGE, index, len(mint.segments))
                    if changed.is_set():
                        changed.clear()
                        show(dict(sorted(latest.copy().items())))
                latest.pop(segment, None)
                yield pending.popleft().result()
        finally:
            stop.set()
            pool.shutdown(cancel_futures=True)
