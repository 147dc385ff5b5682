import functools
import gc
import itertools
import threading
import weakref
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from aia_core import pipeline, spill
from aia_core.pixels.memo import Memo
from aia_core.pixels.workers import in_parallel
from aia_core.settings import Settings
from aia_core.synth.between import mixtures, shares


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

    assert list(in_parallel(work, range(6))) == [(item, 1) for item in range(6)]
    later = []
    host = threading.Thread(target=lambda: later.append(torch.get_num_threads()))
    host.start()
    host.join()
    assert later == [3] == [torch.get_num_threads()]


def test_it_reads_little_ahead_and_an_error_reaches_the_caller(three_threads):
    source = itertools.count(-2)
    with pytest.raises(ZeroDivisionError):
        list(in_parallel(lambda item: 1 / item, source))
    assert next(source) < 8


def test_a_mint_is_the_same_on_one_thread_and_on_three(tracked, identity, three_threads):
    several = pipeline.make(tracked, identity, Settings(pins=(4,)))
    torch.set_num_threads(1)
    alone = pipeline.make(tracked, identity, Settings(pins=(4,)))
    assert alone.scores == several.scores
    assert all(np.array_equal(patch.rgb, several.patches[frame].rgb) for frame, patch in alone.patches.items())


def test_threads_that_spill_at_once_share_one_folder(three_threads, monkeypatch):
    monkeypatch.setattr(spill, "MEMORY_BUDGET", 0)
    together = threading.Barrier(3, timeout=60)

    def spilled(level):
        together.wait()
        return spill.Spilled(np.full(4, level, np.uint8))

    for _ in range(20):
        monkeypatch.setattr(spill, "_folder", functools.cache(spill._folder.__wrapped__))
        assert [held.read()[0] for held in list(in_parallel(spilled, range(3)))] == [0, 1, 2]


def test_a_memo_keeps_few_values_and_drops_one_with_its_source():
    class Thing:
        pass

    memo, sources = Memo(2), [Thing() for _ in range(3)]
    values = [weakref.ref(memo.get([source], 0, Thing)) for source in sources]
    assert [value() is None for value in values] == [True, False, False]
    assert memo.get(sources[1:2], 0, Thing) is values[1]()
    del sources[2]
    gc.collect()
    assert values[2]() is None


@given(st.dictionaries(st.integers(1, 39), st.none() | st.integers(1, 12), min_size=1, max_size=6))
def test_an_anchor_changes_nothing_beyond_its_reach_or_its_neighbours(reaches):
    anchors = {frame: SimpleNamespace(reach=reach) for frame, reach in {0: None, 40: None, **reaches}.items()}
    *earlier, last = anchors
    before, after = (mixtures({a: anchors[a] for a in some}, range(41)) for some in (earlier, anchors))
    reach = anchors[last].reach or 40
    first, end = (
        max(last - reach, *(a for a in earlier if a < last)),
        min(last + reach, *(a for a in earlier if a > last)),
    )
    assert [frame for frame in range(41) if before[frame] != pytest.approx(after[frame])] == list(range(first + 1, end))
    assert all(after[a] == {a: 1} for a in anchors) and all(sum(m.values()) == pytest.approx(1) for m in after.values())


@given(st.lists(st.integers(0, 40), min_size=1, max_size=6, unique=True))
def test_anchors_without_a_reach_are_plainly_interpolated_in_any_order(anchors):
    mixed = mixtures(dict.fromkeys(anchors, SimpleNamespace(reach=None)), range(41))
    assert all(mixed[f] == pytest.approx(shares(sorted(anchors), f)) for f in range(41) if f not in anchors)
