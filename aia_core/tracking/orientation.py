"""Which way up a picture is, going by its faces. A file that was turned without a rotation tag says it no other way."""

import math

import numpy as np

from aia_core.geometry.mesh import face_size, rotated_box_around
from aia_core.ops.arrays import Bytes
from aia_core.tracking import detect
from aia_core.tracking.portrait import faces_in

_PORTRAIT = 0.25  # A face's height, as a share of the picture's shorter side.


def quarter_turns(rgb: Bytes) -> int:
    """How often `np.rot90` must turn (H, W, 3) for its clearest face to be upright. 0 if it has none."""
    scores = []
    for turns in range(4):
        scores.append(max((face.score for face in detect.turned_faces(rgb, turns)), default=0.0))
        if scores[0] >= detect.UPRIGHT:
            break
    return int(np.argmax(scores))


def is_upright_portrait(rgb: Bytes) -> bool:
    """Whether it shows a face from close by, and every face in it is upright."""
    meshes = [face.mesh for face in faces_in(rgb)]
    close = any(face_size(mesh) >= _PORTRAIT * min(rgb.shape[:2]) for mesh in meshes)
    return close and all(abs(rotated_box_around(mesh).angle) < math.pi / 4 for mesh in meshes)
