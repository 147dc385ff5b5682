import itertools
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from aia_core.errors import InputError
from aia_core.experiments import e1
from aia_core.experiments.answers import score
from aia_core.experiments.cases import ACROSS, SELF
from aia_core.experiments.e5 import front
from aia_core.experiments.judge import units
from aia_core.experiments.statistics import interval, verdict
from aia_core.experiments.study import CONTROL, KEY
from aia_core.loop.coverage import best_anchors


def test_an_interval_is_students_and_one_clip_proves_nothing():
    values = {"a": 1.0, "b": 1.4, "c": 0.7, "d": 1.2}
    found, expected = interval(values), stats.ttest_1samp(list(values.values()), 0).confidence_interval()
    assert (found.low, found.high) == pytest.approx(tuple(expected))
    negative = interval({clip: -value for clip, value in values.items()})
    assert [verdict(effects) for effects in ([found], [found, negative], [interval({"a": 9})], [])] == [
        *("supported", "contradicted", "not shown", "not shown")
    ]


def test_e1_finds_a_planted_slope_and_no_other():
    noise = np.random.default_rng(0)
    common = {"length": "whole", "pose": "frontal", "occluded": False, "loop_error": 0.0}
    rows = [
        {**common, "clip": clip, "mode": mode, "gap": gap, "error": slope * gap + noise.normal(ord(clip), 0.1)}
        for (mode, slope), clip, gap in itertools.product(((SELF, 0.5), (ACROSS, 0)), "abcde", range(1, 20))
    ]
    assert interval(e1.slopes([row for row in rows if row["mode"] == SELF])).mean == pytest.approx(5, abs=0.1)
    verdicts = " ".join(e1.conclude(rows, units("a judge")).verdicts)
    assert f"{SELF}: growth with the gap is supported" in verdicts
    assert f"{ACROSS}: growth with the gap is not shown" in verdicts


def test_the_front_keeps_what_nothing_beats():
    assert front([(2, 0.5), (1, 0), (3, 0.4), (2, 0.1), (4, 0.6)]) == [(1, 0), (2, 0.5), (4, 0.6)]


def test_coverage_anchors_the_turning_points():
    frames = range(100, 131)
    features = np.interp(frames, [100, 107, 122, 130], [0, 5, -3, 4])[:, None]
    assert best_anchors(frames, features, {100, 130}, frames, 2, guard=3) == [107, 122]


@given(st.integers(0, 99), st.integers(0, 2), st.integers(0, 3), st.sets(st.integers(1, 10)), st.sampled_from([0, 5]))
def test_coverage_is_as_good_as_trying_every_choice(seed, guard, count, free, pin):
    features, frames, fixed = np.random.default_rng(seed).normal(size=12), np.arange(12), {0, pin, 11}

    def cost(chosen):
        anchors = sorted({*fixed, *chosen})
        return np.sum((np.interp(frames, anchors, features[anchors]) - features) ** 8)

    choices = [
        chosen
        for size in range(count + 1)
        for chosen in itertools.combinations(sorted(free - fixed), size)
        if all(abs(new - other) > guard for new in chosen for other in {*fixed, *chosen} - {new})
    ]
    found = tuple(best_anchors(frames.tolist(), features[:, None], fixed, free, count, guard))
    assert found in choices
    assert cost(found) == pytest.approx(min(map(cost, choices)))


def test_answers_are_scored_against_the_key(tmp_path):
    kinds = itertools.product("abcd", ("none", "both", CONTROL))
    trials = {
        str(number): {"clip": clip, "mode": SELF, "condition": condition, "side": ("left", "right")[number % 2]}
        for number, (clip, condition) in enumerate(kinds)
    }
    (tmp_path / KEY).write_text(json.dumps({"format": 1, "study": "s", "trials": trials}))

    def sheet(side, study="s"):
        """Picks every unrestored crop, and otherwise always one side."""
        answers = {n: trial["side"] if trial["condition"] == "none" else side for n, trial in trials.items()}
        (path := tmp_path / f"{side}.json").write_text(json.dumps({"study": study, "rater": side, "answers": answers}))
        return path

    scored = score(tmp_path, [sheet("left"), sheet("right")])
    assert "| none | 8 | 100% ± 0% |" in scored and "| both | 8 | 50% ± 0% |" in scored
    assert "hides the filtered look is supported" in scored
    for files, words in (
        ([sheet("left")] * 2, "one sitting"),
        ([sheet("up")], "neither"),
        ([sheet("x", "t")], "this study"),
    ):
        with pytest.raises(InputError, match=words):
            score(tmp_path, files)
