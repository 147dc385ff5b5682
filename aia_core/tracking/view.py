"""How hard a view of a face is."""

import cv2
import numpy as np

from aia_core.ops.arrays import Bytes
from aia_core.types.patch import interleaved
from aia_core.types.track import Observation, Track

POSES = {"frontal": 20.0, "three-quarter": 45.0, "profile": 180.0}
"""Each stratum's largest yaw, in degrees."""


def turn(seen: Observation) -> float:
    """Degrees of yaw, to either side."""
    return abs(float(seen.pose.angles[0]))


def stratum(yaw: float) -> str:
    return next(name for name, limit in POSES.items() if yaw <= limit)


def covered(seen: Observation) -> float:
    """The share of the face that is behind something, or outside the frame."""
    visible = seen.plate.read()[3]
    outline = cv2.convexHull(seen.box.local(seen.mesh)[:, :2].round().astype(np.int32))
    inside = cv2.fillConvexPoly(np.zeros_like(visible), outline, 1) > 0
    return 1 - float(visible[inside].mean()) / 255


def most_frontal_frame(track: Track) -> int:
    """Where the face looks most nearly at the camera, with the least in front of it."""
    seen = track.observations
    return max(seen, key=lambda frame: seen[frame].pose.rotation[2, 2] - covered(seen[frame]))


def most_frontal(track: Track) -> Bytes:
    """The real face in that frame, (H, W, 3)."""
    return interleaved(track.observations[most_frontal_frame(track)].plate.read())
