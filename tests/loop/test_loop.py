"""Algorithm 1, on scripted engines: a patch is only a record of its scores."""

from dataclasses import dataclass, field, replace
from itertools import combinations, pairwise
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aia_core.loop import driver
from aia_core.output.verdict import verdict_of
from aia_core.runtime.progress import silent
from aia_core.types.engines import Referee, Score, Swapper, Synthesizer
from aia_core.types.mint import Mint, Policy, Recipe, frames_of

TAU, EPSILON = 0.8, 0.5


@dataclass(eq=False)
class Fake:
    frame: int
    identity: float
    spectral: float = 0.0
    pulse: float = 0.0
    restored: bool = False
    reach: int | None = None


@dataclass
class Script(Swapper, Synthesizer):
    """A frame's `drift` and `smoothing` show in full from `reach` frames away from the nearest anchor."""

    drift: dict = field(default_factory=dict)
    smoothing: dict = field(default_factory=dict)
    bad_anchors: frozenset = frozenset()
    pulsing: frozenset = frozenset()
    harmful: frozenset = frozenset()
    reach: int = 6
    name: str = "script"

    def swap(self, track, identity, frame):
        return Fake(frame, 0.3 if frame in self.bad_anchors else 1.0, pulse=float(frame in self.pulsing))

    def synthesize(self, track, anchors, frames):
        for frame in frames:
            gap = min(1, min(abs(frame - anchor) for anchor in anchors) / self.reach)
            harm = 0.7 * bool(self.harmful & anchors.keys())
            yield Fake(frame, 1 - gap * self.drift.get(frame, 0) - harm, gap * self.smoothing.get(frame, 0))

    def restore(self, track, patches, seed):
        assert not any(patch.restored for patch in patches)
        return [replace(patch, restored=True) for patch in patches]


class Local(Script):
    """Its frames depend only on the anchors that reach them."""

    framewise = True

    def reach_of(self, anchor, replaced):
        return self.reach

    def synthesize(self, track, anchors, frames):
        for frame in frames:
            near = {at: patch for at, patch in anchors.items() if not patch.reach or abs(frame - at) < patch.reach}
            yield from super().synthesize(track, near, [frame])


class Eager(Script):
    batched = True


@dataclass
class Reader(Referee):
    channel: str = "identity"
    reach: int = 0
    anchors_only: bool = False

    def score(self, track, patches, anchors, frames):
        for frame in frames:
            assert patches[frame].restored or (self.channel == "identity" and frame in anchors)
            value = getattr(patches[frame], self.channel)
            if self.channel != "pulse" or frame in anchors:
                yield frame, Score(value, value - TAU if self.channel == "identity" else EPSILON - abs(value), "fails")


def first_pass(script, segments):
    frames = sorted({frame for segment in segments for frame in frames_of(segment)})
    track = SimpleNamespace(
        batches=lambda frames: [list(frames)], exposures={}, marked=False, device="cpu", observations={}
    )
    referees = {
        channel: Reader(channel, int(channel == "pulse"), channel == "pulse")
        for channel in ("identity", "spectral", "pulse")
    }
    recipe = Recipe(script, synthesizer=script, texture_passes=(script,), referees=referees)
    mint = Mint(track, None, None, recipe, tuple(segments)).with_anchors(sorted(set(sum(segments, ()))), silent)
    return (
        mint.with_synthesized(frames, silent)
        .with_texture(frames, [script], silent)
        .with_scores(frames, referees.values(), silent)
    )


def closed(script, segments=((0, 40),), watch=lambda mint: None, **settings):
    policy, mint = Policy(**settings), first_pass(script, segments)
    mint = driver.run(replace(mint, recipe=replace(mint.recipe, policy=policy)), policy, silent, watch)
    for frame, patch in mint.patches.items():  # An anchor is first scored raw, but neither it nor that score is kept.
        assert patch.restored and mint.scores["identity"][frame].value == patch.identity
    return mint


def bump(centre, height):
    return {centre + step: height * (1 - abs(step) / 4) for step in range(-3, 4)}


frames = st.integers(0, 60)
some_frames = st.frozensets(frames, max_size=20)
scripts = st.builds(
    lambda kind, **given: kind(**given),
    st.sampled_from([Script, Local]),
    drift=st.dictionaries(frames, st.floats(0, 1)),
    smoothing=st.dictionaries(frames, st.floats(-2, 2)),
    bad_anchors=some_frames,
    pulsing=st.frozensets(frames, max_size=3),
    harmful=st.frozensets(frames, max_size=5),
    reach=st.integers(1, 8),
)
layouts = st.sampled_from([((0, 0),), ((0, 1),), ((0, 60),), ((0, 30), (30, 60)), ((3, 20), (21, 21), (28, 55))])
policies = st.fixed_dictionaries(
    {
        "budget": st.integers(2, 12),
        "guard": st.integers(0, 8),
        "regenerate": st.sampled_from(["span", "full"]),
        "placement": st.sampled_from(["adaptive", "uniform"]),
        "vetoes": some_frames.map(tuple),
    }
)


@given(scripts, layouts, policies)
def test_it_ends_within_the_budget_and_keeps_the_guard_window(script, segments, policy):
    mint = closed(script, segments, **policy)
    assert mint.exits.keys() == set(segments)
    for segment in segments:
        anchors = mint.anchors_in(segment)
        assert set(segment) <= set(anchors) and len(anchors) <= policy["budget"]
        assert all(b - a > policy["guard"] for a, b in combinations(anchors, 2) if (a, b) != segment)
        assert not set(anchors[1:-1]) & set(policy["vetoes"])


@given(scripts, layouts, policies)
def test_accepted_means_that_every_channel_holds(script, segments, policy):
    mint = closed(script, segments, **policy)
    holds = all(patch.identity >= TAU and abs(patch.spectral) <= EPSILON for patch in mint.patches.values())
    holds &= not script.pulsing & mint.anchors.keys()
    assert verdict_of(mint)[0] == ("accepted" if holds else "flagged")
    assert (set(mint.exits.values()) == {"accepted"}) == holds


@given(scripts, layouts, st.integers(2, 12), st.integers(0, 5))
def test_a_turn_changes_only_its_span_and_never_lowers_the_floor(script, segments, budget, guard):
    states = []
    closed(script, segments, states.append, budget=budget, guard=guard)
    for before, after in pairwise(states):
        changed = {frame for frame, patch in after.patches.items() if patch is not before.patches[frame]}
        turn = after.history[-1] if len(after.history) > len(before.history) else None
        if turn and turn.outcome == "installed":
            first, last = turn.span
            assert changed == set(range(first + 1, last)) and not before.anchors_in((first + 1, last - 1))
            assert isinstance(script, Local) or before.anchors_in(turn.span) == [first, last]
            assert turn.frame not in script.bad_anchors
        else:
            assert not changed and after.anchors.keys() == before.anchors.keys()
        floors = [min(TAU, *(patch.identity for patch in mint.patches.values())) for mint in (before, after)]
        assert floors[1] >= floors[0] - 1e-12


@given(scripts, layouts, policies)
def test_making_anchors_ahead_changes_no_decision(script, segments, policy):
    plain, eager = (closed(kind(**vars(script)), segments, **policy) for kind in (Script, Eager))
    assert (eager.history, eager.scores, eager.exits) == (plain.history, plain.scores, plain.exits)


@given(st.integers(7, 33))
def test_the_anchor_lands_on_a_planted_drift(centre):
    mint = closed(Script(drift=bump(centre, 0.6)))
    assert sorted(mint.anchors) == [0, centre, 40]
    assert [(turn.channel, turn.span, turn.after) for turn in mint.history] == [("identity", (0, 40), 1.0)]
    assert mint.history[0].before == pytest.approx(0.4)
    assert verdict_of(mint)[0] == "accepted"


@pytest.mark.parametrize("sign", [1, -1])
def test_the_spectral_channel_takes_over_once_identity_holds(sign):
    mint = closed(Script(drift=bump(10, 0.3), smoothing=bump(28, 1.5 * sign)))
    assert [(turn.frame, turn.channel) for turn in mint.history] == [(10, "identity"), (28, "spectral")]
    assert mint.history[1].span == (10, 40)


def test_a_bad_anchor_is_skipped_at_no_cost_in_synthesis():
    mint = closed(Script(drift=bump(20, 0.6), bad_anchors=frozenset({20})), guard=0, budget=3)
    assert [(turn.frame, turn.outcome) for turn in mint.history] == [(20, "skipped"), (19, "installed")]
    assert (mint.cost.swapper_calls, mint.cost.frames_synthesized) == (4, 39 + 38)


@pytest.mark.parametrize(("short", "outcome"), [(0.003, "installed"), (0.05, "skipped")])
def test_texture_can_save_an_anchor_that_is_just_short_and_is_not_spent_on_a_hopeless_one(short, outcome):
    class Lifting(Script):
        def swap(self, track, identity, frame):
            return Fake(frame, TAU - short if frame == 20 else 1.0)

        def restore(self, track, patches, seed):
            return [replace(patch, identity=patch.identity + 0.004) for patch in super().restore(track, patches, seed)]

    turn = closed(Lifting(drift=bump(20, 0.6)), budget=3).history[0]
    assert (turn.frame, turn.outcome) == (20, outcome)
    assert turn.after == pytest.approx(TAU - short + 0.004 * (outcome == "installed"))


def test_a_span_that_comes_out_worse_is_not_kept():
    mint = closed(Script(drift=bump(20, 0.6), harmful=frozenset({20})), budget=3)
    assert [turn.outcome for turn in mint.history] == ["reverted"]
    assert sorted(mint.anchors) == [0, 40] and mint.patches[20].identity == pytest.approx(0.4)


def test_an_anchor_with_a_reach_costs_only_the_frames_within_it():
    mint = closed(Local(drift=bump(20, 0.6)))
    assert [turn.span for turn in mint.history] == [(14, 26)] and mint.cost.frames_synthesized == 39 + 10
    assert verdict_of(mint)[0] == "accepted"


def test_the_frames_between_two_distant_pins_are_not_made_again():
    assert closed(Local(), pins=(8, 30)).cost.frames_synthesized == 39 + 10 + 10


def test_a_span_whose_worst_frame_gets_worse_is_undone_after_that_one_frame():
    mint = closed(Local(drift=bump(20, 0.6), harmful=frozenset({20})), budget=3)
    assert [turn.outcome for turn in mint.history] == ["reverted"] and mint.cost.frames_synthesized == 39 + 1


def test_both_exits_flag_by_default_and_reject_on_request():
    script = Script(drift=dict.fromkeys(range(41), 0.9), reach=1)
    assert closed(script, budget=4).exits == {(0, 40): "budget"}
    assert closed(script, guard=15).exits == {(0, 40): "exhausted"}
    assert verdict_of(closed(script))[0] == "flagged"
    assert verdict_of(closed(script, on_failure="reject"))[0] == "rejected"


def test_full_resynthesis_costs_more_than_the_local_span():
    script = Script(drift=bump(10, 0.6) | bump(30, 0.5))
    local, full = (closed(script, regenerate=how).cost.frames_synthesized for how in ("span", "full"))
    assert (local, full) == (39 + 38 + 28, 39 + 38 + 37)


def test_a_pulse_alone_fails_the_mint():
    mint = closed(Script(pulsing=frozenset({40})), budget=3)
    assert [(turn.frame, turn.channel) for turn in mint.history] == [(36, "pulse")]
    assert verdict_of(mint)[0] == "flagged"


def test_a_pin_is_installed_whatever_it_scores():
    mint = closed(Script(bad_anchors=frozenset({7})), pins=(7,), budget=3)
    assert sorted(mint.anchors) == [0, 7, 40] and mint.history[0].outcome == "pinned"


def test_an_anchor_that_scores_no_better_than_its_frame_is_skipped():
    class Smooth(Script):
        def swap(self, track, identity, frame):
            return Fake(frame, 1.0, spectral=2.0 * (frame == 20))

    mint = closed(Smooth(smoothing={20: 1.0}))
    assert [(turn.frame, turn.channel, turn.outcome) for turn in mint.history] == [(20, "spectral", "skipped")]


def test_the_loop_stops_once_every_failing_frame_has_refused_an_anchor():
    mint = closed(Script(drift=bump(20, 0.6), bad_anchors=frozenset({20})))
    assert [turn.outcome for turn in mint.history] == ["skipped"] and mint.exits == {(0, 40): "exhausted"}
