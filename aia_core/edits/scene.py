"""Whether another tool's frame was made from the clip's, going by everything but the face."""

import cv2
import numpy as np

from aia_core.geometry.mesh import face_centre, face_size
from aia_core.ops.arrays import Bytes, Floats

_FACE = 32  # The face's height in pixels, at which blur, grain and compression no longer show.
_LEAST_CORRELATION = 0.6
_FLAT = 1.0  # Grey levels.
_AROUND = 1.5  # Face heights from its centre.
_FEWEST = 200  # Pixels.


def shows_same_scene(swap: Bytes, real: Bytes, mesh: Floats) -> bool:
    """For two (H, W, 3) frames, and the real face's mesh. A grade, a blur or another codec is the same scene.

    It compares edges around the head, which is the part that is pasted, and so is not fooled by shared bars or logos.
    """
    scale = min(_FACE / face_size(mesh), 1)
    theirs, ours = (_edges(rgb, scale) for rgb in (swap, real))
    face = np.zeros(ours.shape, np.uint8)
    cv2.fillConvexPoly(face, cv2.convexHull((mesh[:, :2] * scale).round().astype(np.int32)), 1)
    places = np.moveaxis(np.indices(ours.shape)[::-1], 0, 2) - face_centre(mesh) * scale
    near = np.abs(places).max(2) < _AROUND * face_size(mesh) * scale
    around = near & (cv2.dilate(face, np.ones((5, 5), np.uint8)) == 0)
    if around.sum() < _FEWEST:  # The face fills the frame, and a swap keeps its pose and its light.
        around = near
    theirs, ours = theirs[around], ours[around]
    floor = _FLAT**2  # Two plain backdrops agree.
    correlation = (np.mean(theirs * ours) + floor) / np.sqrt((np.mean(theirs**2) + floor) * (np.mean(ours**2) + floor))
    return bool(correlation >= _LEAST_CORRELATION)


def _edges(rgb: Bytes, scale: float) -> Floats:
    grey = cv2.resize(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    levels = grey.astype(np.float32)
    return np.asarray(cv2.GaussianBlur(levels, (0, 0), 0.8) - cv2.GaussianBlur(levels, (0, 0), 3.0))
