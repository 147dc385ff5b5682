"""Fit the 3D mesh to a face."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from aia_core.geometry.landmarks import COUNT
from aia_core.geometry.mesh import MARGIN, face_size, rotated_box_around
from aia_core.geometry.rotated_box import RotatedBox
from aia_core.ops.arrays import Bytes, Floats
from aia_core.runtime import assets
from aia_core.runtime.litert import model, normalise_exposure, sigmoid
from aia_core.tracking import detect
from aia_core.types.expression import Expression

MIN_FACE = 16
"""The smallest face that is followed, in pixels from forehead to chin."""

_NO_FACE = 0.003  # A confidence. Many false detections start under it, and a badly tilted face does not.


@dataclass(frozen=True, eq=False)
class MeshFit:
    """A mesh, and the model's confidence, in 0..1, that there is a face under it."""

    mesh: Floats
    confidence: float
    thumbnail: Bytes | None = None
    expression: Expression | None = None


def rotated_box_of(detection: detect.Detection) -> RotatedBox:
    across = detection.points[1] - detection.points[0]
    x, y = detection.centre
    return RotatedBox(float(x), float(y), MARGIN * detection.side, math.atan2(across[1], across[0]))


def fit_once(rgb: Bytes, square: RotatedBox) -> MeshFit:
    net = model(assets.FACE_MESH)
    points, presence = net(normalise_exposure(square.cut(rgb, net.size, cv2.BORDER_REPLICATE)))
    points = points.reshape(COUNT, 3) / net.size
    mesh = np.column_stack([square.to_picture(points[:, :2]), points[:, 2] * square.side])
    return MeshFit(mesh.astype(np.float32), float(sigmoid(presence).item()))


def fit(rgb: Bytes, square: RotatedBox, hopeless: float = 0.0) -> MeshFit:
    """Fit, and re-centre until the face sits where the model expects it, so that a fast move leaves no lag.

    It gives up if the first look leaves the model less sure than `hopeless`.
    """
    for attempt in range(4):
        found = fit_once(rgb, square)
        before, square = square, rotated_box_around(found.mesh)
        moved = math.hypot(square.x - before.x, square.y - before.y, square.side - before.side) / before.side
        if (moved < 0.03 and abs(square.angle - before.angle) < 0.05) or (not attempt and found.confidence < hopeless):
            break
    return found


def first_fit(rgb: Bytes, detection: detect.Detection) -> MeshFit:
    """A detector's box is a poor start on a tilted face, and the mesh creeps from it, so it gets longer to settle."""
    found = fit(rgb, rotated_box_of(detection), _NO_FACE)
    for _ in range(2 * (found.confidence > 0.1)):
        found = fit(rgb, rotated_box_around(found.mesh))
    return found


def detector_score(rgb: Bytes, around: RotatedBox, enough: float = 1.0) -> float:
    """How sure the detectors are of a face in the middle of a square. Stops at the first score that is `enough`."""
    best = 0.0
    for detector, zoom in ((detect.NEAR, 1.5), (detect.FAR, 2.5)):
        seen = detector(rgb, RotatedBox(around.x, around.y, around.side * zoom, around.angle), 0.2)
        alike = [d for d in seen if 0.6 < d.side * MARGIN / around.side < 1.6]
        best = max([best, *(d.score for d in alike if d.overlaps(np.array([around.x, around.y]), 0))])
        if best >= enough:
            break
    return best


def confirmed(rgb: Bytes, found: MeshFit, *, new: bool) -> bool:
    """Whether a face is really there. The mesh model fits anything, so the detectors must agree with it.

    A new face has to be clearer than one that is being followed.
    """
    sure_enough, seen_enough = (0.95, 0.7) if new else (0.5, 0.4)
    if found.confidence < sure_enough or face_size(found.mesh) < MIN_FACE:
        return False
    return detector_score(rgb, rotated_box_around(found.mesh), seen_enough) >= seen_enough
