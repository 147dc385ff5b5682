from dataclasses import replace

import cv2
import numpy as np
import pytest
from footage import plate

from aia_core import steps
from aia_core.referees.pulse import PulseReferee
from aia_core.runtime.progress import silent
from aia_core.runtime.spill import Spilled


def test_every_minted_frame_is_b_and_not_a(minted):
    assert all(score.margin > 0 for score in minted.scores["identity"].values())


def test_an_unswapped_frame_fails_even_at_a_tau_of_zero(minted):
    real = {3: replace(minted.patches[3].showing(plate(minted.track, 3)), mesh=minted.track.observations[3].mesh)}
    ((_, score),) = steps.identity_referee(minted, 0.0).score(minted.track, real, (), [3])
    assert score.margin < 0 and "closer to the clip" in score.fault


@pytest.mark.parametrize("fault", [None, "flash", "lurch"])
def test_the_pulse_check_sees_a_pop_at_an_anchor(minted, fault):
    patch = minted.patches[8]
    wrong = {"flash": cv2.add(patch.rgb, (14, 14, 14, 0)), "lurch": np.roll(patch.rgb, 5, axis=1), None: patch.rgb}
    ((_, score),) = PulseReferee().score(minted.track, {**minted.patches, 8: patch.showing(wrong[fault])}, {8}, [7, 8])
    assert (score.margin < 0) == bool(fault)


def test_a_blurred_face_fails_the_spectral_gate_even_once_its_fine_detail_is_restored(minted):
    patch = minted.patches[3]
    share = patch.matte[..., None] / 255
    blurred = (cv2.GaussianBlur(patch.rgb, (0, 0), 6) * share + patch.rgb * (1 - share)).round().astype(np.uint8)
    mint = replace(minted, patches={3: patch.showing(blurred)}).with_texture([3], minted.recipe.texture_passes, silent)
    ((_, score),) = steps.spectral_referee(mint, 0.5).score(mint.track, mint.patches, (), [3])
    assert abs(score.value) < 0.5 and score.margin < 0 and "blurred" in score.fault
    assert minted.scores["spectral"][3].margin > 0


def test_a_frame_with_no_skin_to_measure_fails_the_spectral_gate(minted):
    masks = minted.patches[3].masks.read() * np.array([1, 1, 0], np.uint8)[:, None, None]
    patches = {3: replace(minted.patches[3], masks=Spilled(masks))}
    ((_, score),) = steps.spectral_referee(minted, 0.5).score(minted.track, patches, (), [3])
    assert score.margin < 0 and "too little bare skin" in score.fault
