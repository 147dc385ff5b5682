"""The mattes that leave with a swap: where it changed the picture, and the parts of the new face.

All are (H, W) over a patch's box.
"""

import functools
from collections.abc import Sequence

import cv2
import numpy as np

from aia_core.geometry import landmarks
from aia_core.geometry.mesh import face_size
from aia_core.ops.arrays import Bytes
from aia_core.types.patch import Patch
from aia_core.types.track import Observation

PARTS = ("skin", "eyes", "mouth", "occluders")

_OPENINGS = [(*upper, *lower[::-1]) for upper, lower in landmarks.OPENINGS]
_FEATHER, _AROUND_OPENINGS, _SPREAD = 0.007, 0.05, 0.04  # Face heights.
_PLAIN_CHANGE = 32  # Levels. A pixel that changed this much is wholly the swap's.
_SUBPIXEL = 4  # Bits.


def swap_matte(patch: Patch, before: Bytes, after: Bytes) -> Bytes:
    """Solid on the new face. Around it, where the scene has only been bent, it fades with how much has changed.

    It is above 0 wherever `after` differs from `before`. The patch's own matte is all that an engine might touch,
    which takes in a wide band of hair and background that it hardly does.
    """
    size, allowed = face_size(patch.mesh), patch.matte
    change = functools.reduce(cv2.max, cv2.split(cv2.absdiff(after, before)))
    face = cv2.max(patch.face, _drawn(patch, _OPENINGS, grow=_AROUND_OPENINGS * size))
    bent = _soft(cv2.convertScaleAbs(change, alpha=255 / _PLAIN_CHANGE), _SPREAD * size)
    matte = cv2.add(_soft(face, 2 * _FEATHER * size), bent)
    # What is in front of the face stays out of it: the edge is smoothed on the inside only.
    within = cv2.addWeighted(_soft(allowed, _FEATHER * size), 2, allowed, 0, -255)
    return cv2.max(cv2.min(cv2.multiply(matte, within, scale=1 / 255), allowed), np.minimum(change, 1))


def part_mattes(patch: Patch, seen: Observation, matte: Bytes) -> dict[str, Bytes]:
    """By the names in `PARTS`. The parts of the face lie within its `matte`, and do not overlap."""
    feather = _FEATHER * face_size(patch.mesh)
    eyes, mouth, oval = (
        _soft(_drawn(patch, outlines), feather / 2) for outlines in (_OPENINGS[:2], [landmarks.LIPS], [landmarks.OVAL])
    )
    brows = _soft(_drawn(patch, [landmarks.LEFT_BROW, landmarks.RIGHT_BROW]), 1.5 * feather)
    painted = cv2.max(patch.face, _drawn(patch, _OPENINGS, grow=2 * feather))
    skin = cv2.subtract(cv2.min(_soft(painted, feather), oval), cv2.add(cv2.add(eyes, mouth), brows))
    parts = {"skin": skin, "eyes": eyes, "mouth": mouth}
    within = {name: cv2.multiply(part, matte, scale=1 / 255) for name, part in parts.items()}
    return {**within, "occluders": _soft(255 - seen.plate.read()[3], feather)}


def _soft(mask: Bytes, sigma: float) -> Bytes:
    """A wide blur is done on a smaller picture."""
    if sigma <= 2:
        return cv2.GaussianBlur(mask, None, max(sigma, 0.5))
    small = cv2.resize(
        mask, [max(1, round(side * 2 / sigma)) for side in mask.shape[::-1]], interpolation=cv2.INTER_AREA
    )
    return cv2.resize(cv2.GaussianBlur(small, None, 2), mask.shape[::-1])


def _drawn(patch: Patch, outlines: Sequence[Sequence[int]], grow: float = 0) -> Bytes:
    mask = np.zeros((patch.box.height, patch.box.width), np.uint8)
    points = patch.box.local(patch.mesh)[:, :2] - 0.5
    for outline in outlines:
        corners = [np.rint(points[list(outline)] * 2**_SUBPIXEL).astype(np.int32)]
        cv2.fillPoly(mask, corners, 255, cv2.LINE_AA, _SUBPIXEL)
        if grow:
            cv2.polylines(mask, corners, True, 255, max(1, round(2 * grow)), cv2.LINE_AA, _SUBPIXEL)
    return mask
