from dataclasses import replace

import cv2
import numpy as np
import pytest
from footage import plate

from aia_core import steps
from aia_core.referees.pulse import PulseReferee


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
