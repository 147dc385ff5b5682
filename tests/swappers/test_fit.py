"""The fit swapper, the witness rule and the expression channel, on real weights."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from footage import by_dlib, plate

from aia_core import pipeline, steps
from aia_core.geometry import landmarks, topology
from aia_core.output.audit import contradictions
from aia_core.output.save import save
from aia_core.referees.expression import ExpressionReferee
from aia_core.settings import Settings
from aia_core.swappers.fit.prior import prior
from aia_core.swappers.mesh import MeshSwapper
from aia_core.types.encoder import chip


@pytest.fixture(scope="module")
def short(tracked):
    observations = {frame: tracked.track.observations[frame] for frame in range(3)}
    track = replace(tracked.track, observations=observations, length=3, clip=replace(tracked.track.clip, length=3))
    return replace(tracked, track=track)


@pytest.fixture(scope="module")
def fitted(short, identity):
    with torch.inference_mode():  # As ComfyUI runs it.
        return pipeline.make(short, identity)


def test_the_fit_convinces_an_encoder_that_it_never_saw(fitted):
    witness, draft = fitted.track.recognizer, MeshSwapper().swap(fitted.track, fitted.identity, 0)
    before, after = witness.embed([chip(witness, p.rgb, p.box.local(p.mesh)) for p in (draft, fitted.anchors[0])])
    gain = after - before
    assert gain @ (fitted.identity.embedding(witness) - fitted.track.embedding) > 0.05
    assert fitted.recipe.drivers == ("dlib",) and witness.name == "sface"


def test_a_serious_photo_smiles_when_the_clip_does(fitted):
    assert fitted.identity.actions[0] < 0.1 and fitted.track.observations[1].expression.actions[0] > 0.7
    assert all(score.notes["smile"] < 0.15 for score in fitted.scores["expression"].values())


def test_the_expression_channel_fails_a_face_that_does_something_else(fitted):
    patch, portrait = fitted.patches[1], fitted.identity.portraits[0]
    real = replace(patch.showing(plate(fitted.track, 1)), mesh=fitted.track.observations[1].mesh)
    serious = replace(patch.showing(portrait.rgb), mesh=portrait.mesh + np.array([patch.box.x, patch.box.y, 0]))
    same, other = (next(ExpressionReferee().score(fitted.track, {1: one}, (), [1]))[1] for one in (real, serious))
    assert same.value < 0.1 and other.margin < 0 and "(smile)" in other.fault


def test_every_shape_mode_is_symmetric_and_keeps_the_lips_together():
    upper, lower = map(list, landmarks.MOUTH)
    for mode in prior(torch.device("cpu")).shapes:
        assert np.abs(mode - topology.symmetric(mode)).max() < 1e-3 and np.abs(mode[upper] - mode[lower]).max() < 1e-5


def test_a_witness_joins_a_verdict_whose_encoder_drove_the_fit(fitted, tmp_path):
    identity = save(steps.score_identity(by_dlib(fitted)), tmp_path / "mint")["identity"]
    roles = [(block["encoder"], block["role"]) for block in (identity, *identity["further"])]
    assert roles == [("dlib", "driver"), ("sface", "witness")]


def test_with_no_witness_left_a_mint_is_never_accepted(short, identity, tmp_path):
    mint = pipeline.make(short, identity, Settings(fit_against=("dlib", "sface")))
    assert all(score.margin > 0 for score in mint.scores["identity"].values())
    certificate = save(mint, tmp_path / "mint")
    assert certificate["verdict"] == "flagged" and "no independent witness" in certificate["reasons"][0]
    assert not list(contradictions(certificate)) and list(contradictions(certificate | {"verdict": "accepted"}))
