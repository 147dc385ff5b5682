"""Frames that cannot be drawn well fail the mint for that reason, everywhere that a verdict shows."""

from dataclasses import replace

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from aia_core.masks.mattes import with_masks
from aia_core.output import audit
from aia_core.output.save import save
from aia_core.output.verify import verify
from aia_core.tracking.view import MATTE_IN_DOUBT, MOUTH_HALF_HIDDEN, PROFILE, flaws


def seeing(mint, frame, **changes):
    observations = {**mint.track.observations, frame: replace(mint.track.observations[frame], **changes)}
    return replace(mint, track=replace(mint.track, observations=observations))


def test_a_profile_and_a_half_hidden_mouth_each_have_their_reason(minted):
    assert not flaws(minted)
    mesh = minted.track.observations[2].mesh
    turned = (mesh - mesh.mean(0)) @ Rotation.from_euler("y", 65, degrees=True).as_matrix() + mesh.mean(0)
    assert flaws(seeing(minted, 2, mesh=turned)) == {PROFILE: [2]}
    half = cv2.rectangle(np.zeros((350, 350), np.uint8), (0, 0), (int(mesh[13, 0]), 350), 255, cv2.FILLED)
    track = with_masks(minted.track, [half * (frame == 2) for frame in range(16)], paint=False)
    assert flaws(replace(minted, track=track)) == {MOUTH_HALF_HIDDEN: [2]}


def test_a_matte_in_doubt_flags_the_saved_mint_and_verify_agrees(minted, tmp_path):
    certificate = save(seeing(minted, 3, doubt=0.1), tmp_path / "mint")
    assert certificate["verdict"] == "flagged" and f"frame 3: {MATTE_IN_DOUBT}" in certificate["reasons"]
    assert certificate["flaws"] == [{"reason": MATTE_IN_DOUBT, "frames": [3]}]
    assert audit.margins(certificate)[3] == -1 and verify(tmp_path / "mint").passed
    assert list(audit.contradictions({**certificate, "verdict": "accepted"}))
