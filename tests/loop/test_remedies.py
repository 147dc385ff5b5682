"""What a flagged mint advises, and what it says of pins and vetoes."""

from dataclasses import replace

import pytest

from aia_core import steps
from aia_core.errors import InputError
from aia_core.loop.pins import remarks
from aia_core.output import verdict
from aia_core.output.editor.remedies import remedies
from aia_core.tracking import exposure, view
from aia_core.types.engines import Score
from aia_core.types.mint import Iteration, Policy


def scripted(mint, channel="identity", margins=(), fault="identity below τ = 0.5", **policy):
    """With anchors at its two ends, and all frames passing but those of `margins`."""
    scores = {name: {frame: Score(1.0, 0.1) for frame in mint.patches} for name in {"identity", channel}}
    scores[channel] |= {frame: Score(0.0, margin, fault) for frame, margin in dict(margins).items()}
    anchors = {frame: mint.patches[frame] for frame in (0, 15)}
    recipe = replace(mint.recipe, policy=Policy(**policy))
    return replace(mint, scores=scores, anchors=anchors, history=(), recipe=recipe, exits={(0, 15): "budget"})


def offered(mint, words):
    remedy = next(one for one in remedies(mint, verdict.verdict_of(mint)[1]) if words in one.reason)
    return remedy.worst, [(change.setting, change.value) for change in remedy.changes]


@pytest.mark.parametrize(("channel", "fault"), [("identity", "identity below τ"), ("expression", "the expression")])
def test_a_sag_between_good_anchors_is_pinned_at_its_worst_if_the_budget_has_room(minted, channel, fault):
    sag = {5: -0.1, 6: -0.3, 7: -0.1, 8: -0.1}
    assert offered(scripted(minted, channel, sag, fault), fault) == (6, [("pins", 6)])
    tight = scripted(minted, channel, sag, fault, budget=2)
    assert offered(tight, fault) == (6, []) and offered(tight, "budget") == (None, [("budget", 6)])


def test_no_more_anchors_are_offered_when_the_anchors_fail(minted):
    failing = scripted(minted, margins=dict.fromkeys(range(16), -0.1))
    assert "pins" not in dict(offered(failing, "identity")[1]) and offered(failing, "budget") == (None, [])


def test_a_jump_is_vetoed_unless_that_frame_must_be_an_anchor(minted):
    jumping = scripted(minted, "pulse", {7: -1}, "the face jumps at the anchor")
    assert offered(replace(jumping, anchors={**jumping.anchors, 7: None}), "jumps") == (7, [("vetoes", 7)])
    assert offered(scripted(minted, "pulse", {15: -1}, "the face jumps at the anchor"), "jumps") == (15, [])


def test_every_reason_of_the_tracker_and_the_verdict_has_its_own_advice(minted):
    worded = [value for module in (exposure, view, verdict) for name, value in vars(module).items() if name.isupper()]
    reasons = [f"frame 3: {words}" for words in ("unheard of", *worded) if isinstance(words, str)]
    general, *others = (remedy.advice for remedy in remedies(minted, reasons))
    assert len(others) >= 8 and general not in others


def test_pins_and_vetoes_that_did_not_work_are_told(minted):
    mint = scripted(minted, pins=(0, 4, 9), vetoes=(15,))
    turns = (Iteration(frame, "identity", (0, 15), 0.6, after, "pinned") for frame, after in ((4, 0.55), (9, 0.7)))
    end_pin, end_veto, lowered = remarks(replace(mint, history=tuple(turns)))
    assert "frame 0 does nothing" in end_pin and "Frame 15 is vetoed but stays" in end_veto
    assert lowered == "The pin on frame 4 lowered its likeness from 0.600 to 0.550."


def test_pins_cannot_exceed_the_budget(minted):
    with pytest.raises(InputError, match="need 4 anchors and the budget is 3"):
        steps.close_loop(scripted(minted), Policy(budget=3, pins=(0, 4, 9)))
