import functools
import gc
import itertools
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
import torch

from aia_core import pipeline, steps
from aia_core.loop.scheduler import by_segment
from aia_core.runtime import spill
from aia_core.runtime.executor import parallel_map, read_ahead
from aia_core.runtime.memo import Memo
from aia_core.runtime.progress import silent
from aia_core.settings import Settings
from aia_core.types.mint import Policy


@pytest.fixture
def three_threads():
    before = torch.get_num_threads()
    torch.set_num_threads(3)
    yield
    torch.set_num_threads(before)


def test_work_runs_at_once_on_one_core_each_and_comes_back_in_order(three_threads):
    together = threading.Barrier(3, timeout=60)

    def work(item):
        together.wait()
        return item, torch.get_num_threads()

    assert list(parallel_map(work, range(6), "cpu")) == [(item, 1) for item in range(6)]
    later = []
    host = threading.Thread(target=lambda: later.append(torch.get_num_threads()))
    host.start()
    host.join()
    assert later == [3] == [torch.get_num_threads()]


def test_it_reads_little_ahead_and_an_error_reaches_the_caller(three_threads):
    source = itertools.count(-2)
    with pytest.raises(ZeroDivisionError):
        list(parallel_map(lambda item: 1 / item, source, "cpu"))
    assert next(source) < 8


def test_reading_ahead_keeps_the_order_and_its_bound_and_passes_errors_on():
    source = itertools.count(-9)
    with closing(read_ahead(source, 3)) as items:
        assert list(itertools.islice(items, 2)) == [-9, -8]
    assert next(source) == -4
    with pytest.raises(ZeroDivisionError):
        list(read_ahead((1 / item for item in source), 3))


@pytest.fixture(scope="module")
def three_segments(tracked, identity):
    return pipeline.make(tracked, identity, Settings(swapper="mesh", window=6, budget=2))


def test_segments_side_by_side_leave_true_scores_and_costs_and_report_on_one_thread(three_segments, three_threads):
    before, callers, began = three_segments, set(), time.perf_counter()

    def listen(*_):
        callers.add(threading.current_thread())

    shown = []
    after = steps.close_loop(before, Policy(pins=(4, 6, 11), budget=3), listen, lambda m: listen(shown.append(m)))
    assert sum(after.cost.seconds.values()) - sum(before.cost.seconds.values()) <= time.perf_counter() - began
    assert callers == {threading.current_thread()}
    assert [turn.frame for turn in after.history] == [4, 6, 11] and tuple(after.exits) == after.segments
    assert after.cost.swapper_calls == shown[-1].cost.swapper_calls == before.cost.swapper_calls + 3
    afresh = replace(after, scores={}).with_scores(range(16), after.recipe.referees.values(), silent)
    for channel, scores in afresh.scores.items():
        known = {frame: score.value for frame, score in after.scores[channel].items()}
        assert known == pytest.approx({frame: score.value for frame, score in scores.items()}, abs=1e-5)


def test_a_cancel_stops_every_segment(three_segments, three_threads):
    running = set()

    def endless(mint, segment, progress, watch):
        running.add(segment)
        try:
            while True:
                progress("Waiting", 0, 1)
                time.sleep(0.01)
        finally:
            running.remove(segment)

    def cancel(*_):
        if len(running) == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        by_segment(three_segments, endless, cancel, lambda _: None)
    assert not running


def test_a_mint_is_the_same_on_one_thread_and_on_three(tracked, identity, three_threads):
    settings = Settings(pins=(4,), window=9, guard=3, tau=0.99)
    several = pipeline.make(tracked, identity, settings)
    torch.set_num_threads(1)
    alone = pipeline.make(tracked, identity, settings)
    assert (alone.scores, alone.history, alone.exits) == (several.scores, several.history, several.exits)
    assert all(np.array_equal(patch.rgb, several.patches[frame].rgb) for frame, patch in alone.patches.items())


def test_threads_that_spill_at_once_share_one_folder(three_threads, monkeypatch):
    monkeypatch.setattr(spill, "MEMORY_BUDGET", 0)
    together = threading.Barrier(3, timeout=60)

    def spilled(level):
        together.wait()
        return spill.Spilled(np.full(4, level, np.uint8))

    for _ in range(20):
        monkeypatch.setattr(spill, "_folder", functools.cache(spill._folder.__wrapped__))
        assert [held.read()[0] for held in list(parallel_map(spilled, range(3), "cpu"))] == [0, 1, 2]


def test_a_memo_keeps_few_values_and_drops_one_with_its_source():
    class Thing:
        pass

    memo, sources = Memo(2), [Thing() for _ in range(3)]
    values = [weakref.ref(memo.get([([source], 0, Thing)])[0]) for source in sources]
    assert [value() is None for value in values] == [True, False, False]
    assert memo.get([(sources[1:2], 0, Thing)])[0] is values[1]()
    del sources[2]
    gc.collect()
    assert values[2]() is None


def test_threads_that_want_the_same_values_make_one_each():
    memo, both, made = Memo(2), threading.Barrier(2, timeout=30), []

    def make(name):
        both.wait()
        made.append(name)
        return name

    wanted = [([memo], name, functools.partial(make, name)) for name in "ab"]
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(memo.get, [wanted, wanted])) == [["a", "b"]] * 2
    assert sorted(made) == ["a", "b"]
