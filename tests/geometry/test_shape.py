import numpy as np
import pytest

from aia_core.geometry import landmarks
from aia_core.geometry.shape import shape_offsets


def test_b_gives_the_proportions_and_a_keeps_the_eyes_and_mouth_as_open_as_they_were(tracked, identity):
    a, b = tracked.track.shape, identity.shape
    new = a + shape_offsets(a, b)
    rigid = list(landmarks.RIGID)
    assert np.abs(new - b)[rigid, :2].mean() < 0.4 * np.abs(a - b)[rigid, :2].mean()
    for upper, lower in landmarks.OPENINGS:
        gapes = [shape[list(lower), 1] - shape[list(upper), 1] for shape in (a, new)]
        assert gapes[1] == pytest.approx(gapes[0], abs=0.005)
