"""Several encoders: all must accept, and one may be held out."""

from dataclasses import replace

import pytest

from aia_core import registry, steps
from aia_core.cli.main import parser
from aia_core.cli.options import settings_of
from aia_core.errors import InputError
from aia_core.swappers.mesh import MeshSwapper


@pytest.fixture(scope="module")
def anchored(tracked, identity):
    return steps.anchor(tracked, identity, MeshSwapper())


def twin(name, tau):
    """SFace under another name, so that its scores are known."""
    return replace(registry.encoder("sface", "cpu"), name=name, tau=tau)


def scores(mint, **encoders):
    return steps.score_identity(mint, 0.5, **encoders).scores["identity"].values()


def test_a_frame_fails_if_any_encoder_fails_it(anchored):
    assert all(score.margin > 0 for score in scores(anchored, further=[twin("mild", 0.5)]))
    for score in scores(anchored, further=[twin("mild", 0.5), twin("strict", 0.999)]):
        assert score.margin < 0 and score.fault.endswith("by strict")
        assert score.notes["strict"] == pytest.approx(score.value)


def test_a_held_out_encoder_reports_and_changes_nothing(anchored):
    for alone, beside in zip(scores(anchored), scores(anchored, held_out=twin("strict", 0.999)), strict=True):
        assert (beside.value, beside.margin, beside.fault) == (alone.value, alone.margin, alone.fault)
        assert beside.notes["strict"] == pytest.approx(alone.value)
        assert beside.notes["strict source"] == pytest.approx(alone.notes["source"], abs=0.02)


def chosen(options):
    return settings_of(parser().parse_args(["mint", "a", "b", "-o", "c", *options.split()]))


@pytest.mark.parametrize(
    ("options", "wanted"),
    [
        ("", ("fit", "sface", (), None, (), "adaptive")),
        ("--engine wan", ("inswapper", "arcface", ("sface",), None, ("occlusion", "parsing"), "planned")),
        ("--engine wan --held-out sface --masks", ("inswapper", "arcface", (), "sface", (), "planned")),
        ("--engine wan --encoder dlib --swapper mesh --masks", ("mesh", "dlib", (), None, (), "planned")),
        ("--encoder arcface dlib --encoder sface", ("fit", "arcface", ("dlib", "sface"), None, (), "adaptive")),
    ],
)
def test_each_engine_has_its_defaults_and_options_override_them(options, wanted):
    s = chosen(options)
    assert (s.swapper, s.encoder, s.further, s.held_out, s.masks, s.placement) == wanted


@pytest.mark.parametrize("options", ["--encoder dlib dlib", "--held-out sface", "--crop 100"])
def test_settings_that_make_no_sense_are_refused(options):
    with pytest.raises(InputError, match=r"twice|multiple of 16"):
        chosen(options)
