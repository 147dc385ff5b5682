"""The loop's verdict must be the certificate's, even with τ between a frame's scores before and after saving."""

import functools
from dataclasses import replace

import pytest
from footage import sample_frames, scaled, tracked_frames

from aia_core import pipeline, steps
from aia_core.output.save import save
from aia_core.output.verdict import verdict_of
from aia_core.referees.expression import ExpressionReferee
from aia_core.settings import Settings
from aia_core.types.mint import Policy


@pytest.fixture(scope="module")
def draft(tmp_path_factory, identity):
    tracked = tracked_frames(tmp_path_factory.mktemp("saving"), [scaled(rgb, 200) for rgb in sample_frames()[:7]])
    return pipeline.make(tracked, identity, Settings(swapper="mesh", tau=0.0, budget=2))


@pytest.fixture(scope="module")
def lowest(draft, tmp_path_factory):
    """Before saving and after."""
    after = save(draft, tmp_path_factory.mktemp("saving") / "mint")["identity"]["min"]
    return min(score.value for score in draft.scores["identity"].values()), after


def identity_alone(mint, tau, budget, monkeypatch):
    monkeypatch.setattr(steps, "ExpressionReferee", functools.partial(ExpressionReferee, 1.0))
    mint = replace(mint, recipe=replace(mint.recipe, referees={}), scores={})
    return steps.close_loop(steps.score_identity(mint, tau), Policy(budget=budget, guard=0))


@pytest.mark.parametrize("budget", [2, 6])
def test_a_frame_that_would_fail_once_saved_is_repaired_or_flagged(draft, lowest, budget, tmp_path, monkeypatch):
    before, after = lowest
    assert after < before
    mint = identity_alone(draft, (before + after) / 2, budget, monkeypatch)
    verdict, reasons = verdict_of(mint)
    assert verdict == "flagged" or save(mint, tmp_path / "mint")["identity"]["min"] >= (before + after) / 2
    assert mint.history if budget > 2 else "once marked and saved" in reasons[0]


def test_a_narrow_pass_that_holds_is_not_flagged(draft, lowest, monkeypatch):
    mint = identity_alone(draft, lowest[1] - 0.004, 2, monkeypatch)
    assert verdict_of(mint)[0] == "accepted" and "trial save" in mint.cost.seconds
