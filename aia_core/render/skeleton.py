"""The pose picture, in VACE's convention: OpenPose's 18 joints and 68 white face dots, on black."""

import colorsys
import math
from typing import Protocol

import cv2
import numpy as np

from aia_core.geometry.align import SIXTY_EIGHT, five_points
from aia_core.geometry.pose import pose_of
from aia_core.ops.arrays import Bytes, Floats
from aia_core.runtime.assets import Asset

JOINTS = 18
_NOSE, _EYES, _EARS = 0, [14, 15], [16, 17]
_EAR_VERTICES = [234, 454]
_EAR_HIDDEN = 30  # Degrees of yaw.
_CHAINS = ((1, 2), (1, 5), (2, 3, 4), (5, 6, 7), (1, 8, 9, 10), (1, 11, 12, 13), (1, 0, 14, 16), (0, 15, 17))
_LIMBS = [chain[i : i + 2] for chain in _CHAINS for i in range(len(chain) - 1)]
# OpenPose's colour wheel, with red and blue exchanged, as VACE's annotator leaves it.
_COLOURS = [[round(255 * c) for c in colorsys.hsv_to_rgb(i / JOINTS, 1, 1)[::-1]] for i in range(JOINTS)]
_SHORT_SIDE, _RADIUS, _DOT, _DIM = 1024, 4, 3, 0.6


class Body(Protocol):
    """A model that finds the body that a face belongs to."""

    @property
    def models(self) -> tuple[Asset, ...]: ...

    def joints(self, rgb: Bytes, mesh: Floats) -> Floats:
        """(18, 2) in the frame's pixels and OpenPose's order, with NaN for those not seen."""


def draw_pose(mesh: Floats, body: Floats | None, corner: Floats, scale: float, size: tuple[int, int]) -> Bytes:
    """(height, width, 3), for a view of `size` whose top left is at `corner` of the frame, magnified by `scale`.

    The head's joints come from `mesh`, never from `body`, so that they have the mesh's proportions.
    """
    joints = np.full((JOINTS, 2), np.nan) if body is None else body.astype(np.float64)
    joints[[*_EYES, _NOSE]], joints[_EARS] = five_points(mesh)[:3], mesh[_EAR_VERTICES, :2]
    yaw = pose_of(mesh).angles[0]
    if abs(yaw) > _EAR_HIDDEN:
        joints[_EARS[int(yaw > 0)]] = np.nan

    zoom = _SHORT_SIDE / min(size)
    canvas = np.zeros((round(size[1] * zoom), round(size[0] * zoom), 3), np.uint8)
    joints, dots = ((points - corner) * scale * zoom for points in (joints, mesh[SIXTY_EIGHT, :2]))
    seen = np.isfinite(joints.sum(1))
    for (first, second), colour in zip(_LIMBS, _COLOURS, strict=False):
        if seen[first] and seen[second]:
            middle, (x, y) = (joints[first] + joints[second]) / 2, joints[first] - joints[second]
            axes, angle = (int(math.hypot(x, y) / 2), _RADIUS), round(math.degrees(math.atan2(y, x)))
            outline = cv2.ellipse2Poly(middle.astype(int).tolist(), axes, angle, 0, 360, 1)
            cv2.fillConvexPoly(canvas, outline, [int(level * _DIM) for level in colour])
    for joint in np.flatnonzero(seen):
        cv2.circle(canvas, joints[joint].astype(int).tolist(), _RADIUS, _COLOURS[joint], cv2.FILLED)
    for dot in dots.astype(int).tolist():
        cv2.circle(canvas, dot, _DOT, (255, 255, 255), cv2.FILLED)
    return cv2.resize(canvas, size, interpolation=cv2.INTER_AREA)
