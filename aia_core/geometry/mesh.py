"""Measurements of a face mesh, which is (468, 3): x and y in the picture's pixels, and depth in the same unit."""

import math

import numpy as np

from aia_core.geometry.box import bounds
from aia_core.geometry.landmarks import CHIN, FOREHEAD, LEFT_EYE_INNER, LEFT_EYE_OUTER, RIGHT_EYE_INNER, RIGHT_EYE_OUTER
from aia_core.geometry.rotated_box import RotatedBox
from aia_core.ops.arrays import Floats

MARGIN = 1.5
"""The landmark model expects the face to fill two thirds of its box."""


def face_size(mesh: Floats) -> float:
    """Forehead to chin, in pixels, whichever way the head is turned."""
    return float(np.linalg.norm(mesh[FOREHEAD] - mesh[CHIN]))


def face_centre(mesh: Floats) -> Floats:
    return np.asarray(np.add(*bounds(mesh)) / 2)


def rotated_box_around(mesh: Floats) -> RotatedBox:
    """Where to look for this face again."""
    across = mesh[RIGHT_EYE_OUTER, :2] - mesh[LEFT_EYE_OUTER, :2]
    down = mesh[CHIN, :2] - mesh[FOREHEAD, :2]
    angle = math.atan2(across[1] - down[0], across[0] + down[1])
    turn = np.array([[math.cos(angle), -math.sin(angle)], [math.sin(angle), math.cos(angle)]])
    least, greatest = bounds(mesh[:, :2] @ turn)
    x, y = turn @ (least + greatest) / 2
    return RotatedBox(float(x), float(y), MARGIN * float((greatest - least).max()), angle)


def eye_centres(mesh: Floats) -> Floats:
    """(2, 2): the midpoint of the corners of the picture's left eye, and of its right."""
    return (mesh[[LEFT_EYE_OUTER, RIGHT_EYE_OUTER], :2] + mesh[[LEFT_EYE_INNER, RIGHT_EYE_INNER], :2]) / 2
