"""Opt in with AIA_TEST_WAN=<a Wan VACE folder or hub name>. It needs the studio models, and in practice a GPU."""

import os

import pytest

from aia_core import pipeline
from aia_core.settings import settings_for


@pytest.mark.skipif(not os.environ.get("AIA_TEST_WAN"), reason="AIA_TEST_WAN names no real Wan VACE model")
def test_real_weights_put_the_new_face_on_every_frame(sample_clip, sample_face, consent, tmp_path):
    settings = settings_for(engine="wan", wan_model=os.environ["AIA_TEST_WAN"])
    consents = {"clip_consent": consent, "face_consent": consent}
    certificate = pipeline.mint(sample_clip, [sample_face], tmp_path / "mint", **consents, settings=settings, frames=33)
    identity = certificate["identity"]
    assert certificate["cost"]["frames_synthesized"] > 0
    assert identity["min"] >= identity["tau"]
    assert all(to_b > to_a for to_b, to_a in zip(identity["scores"], identity["source_scores"], strict=True))
