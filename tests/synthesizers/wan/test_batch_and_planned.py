"""`batch` and `planned`, with a referee whose score falls with the distance to the nearest anchor."""

import itertools
from dataclasses import dataclass, field, replace

import pytest

from aia_core import steps
from aia_core.referees.expression import ExpressionReferee
from aia_core.referees.pulse import PulseReferee
from aia_core.runtime.progress import silent
from aia_core.types.engines import Referee, Score, Synthesizer
from aia_core.types.mint import Policy
from tests.synthesizers.wan.scripted import Flat


@dataclass
class Costly(Synthesizer):
    """A synthesizer that notes each request."""

    requests: list = field(default_factory=list)
    name: str = "costly"
    models: tuple = ()

    def synthesize(self, track, anchors, frames):
        self.requests.append(list(frames))
        return (Flat().swap(track, None, frame) for frame in frames)


@dataclass
class Drift(Referee):
    """Fails frames further than `limit` from an anchor, anchors at `bad`, and frames near an anchor at `harmful`."""

    limit: int
    bad: tuple = ()
    harmful: tuple = ()
    channel: str = "identity"
    reach: int = 0

    def score(self, track, patches, anchors, frames):
        for frame in frames:
            nearest = min(anchors, key=lambda anchor: abs(frame - anchor))
            spoilt = nearest in (self.bad if nearest == frame else self.harmful)
            margin = -99 if spoilt else self.limit - abs(frame - nearest)
            yield frame, Score(margin, margin, "drift")


@pytest.fixture
def run(still, identity, monkeypatch):
    for referee in (PulseReferee, ExpressionReferee):
        monkeypatch.setattr(referee, "score", lambda *_: iter(()))

    def run(placement, drift, start=(), rehearsal=None, **settings):
        policy, costly = Policy(placement=placement, **settings), Costly()
        mint = steps.anchor(still(41), identity, Flat()).with_anchors(start, silent)
        if rehearsal:
            monkeypatch.setattr(steps, "identity_referee", lambda *_, **__: rehearsal)
            mint = steps.plan(mint, policy)
        mint = replace(mint, recipe=replace(mint.recipe, referees={"identity": drift}))
        return steps.close_loop(steps.synthesize(mint, costly), policy), costly.requests

    return run


def test_batch_reaches_what_adaptive_does_with_one_more_pass(run):
    (adaptive, many), (batch, few) = run("adaptive", Drift(6)), run("batch", Drift(6))
    assert sorted(adaptive.anchors) == [0, 10, 20, 30, 40] and batch.anchors.keys() >= adaptive.anchors.keys()
    assert batch.exits == {(0, 40): "accepted"}
    assert (len(many), len(few)) == (4, 2)


def test_batch_keeps_to_the_budget_the_guard_and_the_vetoes(run):
    mint, requests = run("batch", Drift(0), budget=6, guard=4, vetoes=(19, 20, 21))
    anchors = sorted(mint.anchors)
    assert len(anchors) == 6 and not {19, 20, 21} & set(anchors) and len(requests) == 2
    assert min(b - a for a, b in itertools.pairwise(anchors)) > 4
    assert mint.exits == {(0, 40): "budget"}


def test_batch_replaces_a_bad_anchor_within_the_round(run):
    mint, requests = run("batch", Drift(12, bad=(20,)))
    assert (mint.history[0].frame, mint.history[0].outcome) == (20, "skipped")
    assert 20 not in mint.anchors and mint.exits == {(0, 40): "accepted"} and len(requests) == 2


def test_batch_pays_for_no_pass_when_no_failing_frame_will_take_an_anchor(run):
    mint, requests = run("batch", Drift(19, bad=(20,)))
    assert mint.exits == {(0, 40): "exhausted"} and len(requests) == 1


def test_batch_undoes_only_the_span_that_got_worse(run):
    mint, _ = run("batch", Drift(8, harmful=(10,)), start=[20], budget=5)
    assert [(turn.frame, turn.outcome) for turn in mint.history] == [(10, "reverted"), (30, "installed")]
    assert sorted(mint.anchors) == [0, 20, 30, 40] and mint.scores["identity"][10].margin == -2


def test_planned_pays_the_costly_engine_once_when_the_rehearsal_was_right(run):
    mint, requests = run("planned", Drift(6), rehearsal=Drift(6), pins=(20,))
    assert [len(frames) for frames in requests] == [36] == [mint.cost.frames_synthesized]
    assert [(turn.frame, turn.outcome) for turn in mint.history] == [(20, "pinned"), (10, "planned"), (30, "planned")]
    assert mint.cost.swapper_calls == 5 and mint.exits == {(0, 40): "accepted"}


def test_planned_holds_one_anchor_back_for_a_short_repair(run):
    mint, (first, repair) = run("planned", Drift(0), rehearsal=Drift(0))
    assert (len(first), len(mint.anchors)) == (41 - 7, 8) and len(repair) < 10


def test_planned_in_the_loop_alone_rehearses_there(run):
    mint, requests = run("planned", Drift(6))
    assert {turn.outcome for turn in mint.history} == {"planned"} and len(requests) == 2
    assert len(mint.scores["identity"]) == 41 and mint.exits == {(0, 40): "accepted"}
