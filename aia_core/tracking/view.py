"""How hard a view of a face is."""

import cv2
import numpy as np

from aia_core.ops.arrays import Bytes
from aia_core.types.mint import Mint
from aia_core.types.patch import interleaved
from aia_core.types.track import Observation, Track

POSES = {"frontal": 20.0, "three-quarter": 45.0, "profile": 180.0}
"""Each stratum's largest yaw, in degrees."""

IN_DOUBT = 0.015  # Of the face's area.
_STEEPEST = 45.0  # Degrees of yaw.
_HALF_HIDDEN = (0.35, 0.9)  # Shares of the lips' outline.
MATTE_IN_DOUBT = "the matte is in doubt: something in front of the face could not be outlined"
PROFILE = "the face is turned too far into profile to be drawn well"
MOUTH_HALF_HIDDEN = "the mouth is half hidden, so the new lips may be misplaced"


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


def _mouth_half_hidden(seen: Observation) -> bool:
    """The mesh model then guesses at the whole mouth, and the half in view is drawn where it guessed."""
    return _HALF_HIDDEN[0] < seen.lips_hidden < _HALF_HIDDEN[1]


def flaws(mint: Mint) -> dict[str, list[int]]:
    """The frames that cannot be drawn well whatever they score, by the reason in words."""
    seen, synthesizer = sorted(mint.track.observations.items()), mint.recipe.synthesizer
    on_mesh = synthesizer is not None and synthesizer.name == "warp"
    found = {
        MATTE_IN_DOUBT: [frame for frame, one in seen if one.doubt > IN_DOUBT],
        PROFILE: [frame for frame, one in seen if on_mesh and turn(one) > _STEEPEST],
        MOUTH_HALF_HIDDEN: [frame for frame, one in seen if on_mesh and _mouth_half_hidden(one)],
    }
    return {reason: frames for reason, frames in found.items() if frames}


def most_frontal_frame(track: Track) -> int:
    """Where the face looks most nearly at the camera, with the least in front of it."""
    seen = track.observations
    return max(seen, key=lambda frame: seen[frame].pose.rotation[2, 2] - covered(seen[frame]))


def most_frontal(track: Track) -> Bytes:
    """The real face in that frame, (H, W, 3)."""
    return interleaved(track.observations[most_frontal_frame(track)].plate.read())
