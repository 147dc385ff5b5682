"""The mattes that leave with a swap: where the picture changed, and the parts of the new face. All are (H, W) over a
patch's box."""

from collections.abc import Sequence

import cv2
import numpy as np

from aia_core.geometry import landmarks
from aia_core.geometry.mesh import face_size
from aia_core.ops.arrays import Bytes, Floats
from aia_core.types.patch import Patch
from aia_core.types.track import Observation

PARTS = ("skin", "eyes", "mouth", "occluders")

_EYES, _INSIDE_MOUTH = (
    [(*upper, *lower[::-1]) for upper, lower in part] for part in (landmarks.OPENINGS[:2], [landmarks.MOUTH])
)
_FEATHER, _SPREAD = 0.006, 0.02  # Face heights.
_PLAIN_CHANGE = 32  # Levels. A pixel that changed this much is wholly the swap's.
_SUBPIXEL = 4  # Bits.


def swap_matte(patch: Patch, before: Bytes, after: Bytes) -> Bytes:
    """Solid on the new face. Around it, where the scene has only been bent, it follows how much has changed.

    It is above 0 wherever `after` differs from `before`. The patch's own matte is all that an engine might touch, and
    takes in a wide band of hair and background that it hardly does.
    """
    size, allowed = face_size(patch.mesh), patch.matte
    changed = cv2.convertScaleAbs(cv2.max(*_two_of(cv2.absdiff(after, before))), alpha=255 / _PLAIN_CHANGE)
    openings = _drawn(patch, [*_EYES, *_INSIDE_MOUTH], grow=2 * _SPREAD * size)
    solid = cv2.max(cv2.max(patch.face, cv2.min(openings, allowed)), changed)
    spread = _soft(cv2.dilate(solid, _disc(_SPREAD * size / 2)), _SPREAD * size / 2)
    # What is in front of the face stays out of it, with an edge that is smooth on the inside.
    within = _soft(cv2.erode(allowed, _disc(_FEATHER * size), borderValue=255), _FEATHER * size)
    return cv2.max(cv2.min(cv2.multiply(spread, within, scale=1 / 255), allowed), np.minimum(changed, 1))


def part_mattes(patch: Patch, seen: Observation, matte: Bytes) -> dict[str, Bytes]:
    """By the names in `PARTS`. The parts of the face lie within its `matte`, and do not overlap."""
    feather = _FEATHER * face_size(patch.mesh)
    eyes, mouth = (_soft(_drawn(patch, outlines), feather / 2) for outlines in (_EYES, [landmarks.LIPS]))
    skin = cv2.min(_soft(patch.masks.read()[2], feather), 255 - cv2.max(eyes, mouth))
    parts = {"skin": skin, "eyes": eyes, "mouth": mouth}
    parts = {name: cv2.multiply(part, matte, scale=1 / 255) for name, part in parts.items()}
    # Past the frame's edge nothing is visible either, but nothing covers the face there.
    return {**parts, "occluders": _soft(255 - seen.plate.read()[3], feather)}


def _two_of(rgb: Bytes) -> tuple[Bytes, Bytes]:
    red, green, blue = cv2.split(rgb)
    return cv2.max(red, green), blue


def _disc(radius: float) -> Bytes:
    return cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * max(1, round(radius)) + 1,) * 2)


def _soft(mask: Bytes, sigma: float) -> Bytes:
    return cv2.GaussianBlur(mask, None, max(sigma, 0.5))


def _drawn(patch: Patch, outlines: Sequence[Sequence[int]], grow: float = 0) -> Bytes:
    mask = np.zeros((patch.box.height, patch.box.width), np.uint8)
    points: Floats = patch.box.local(patch.mesh)[:, :2] - 0.5
    for outline in outlines:
        corners = [np.rint(points[list(outline)] * 2**_SUBPIXEL).astype(np.int32)]
        cv2.fillPoly(mask, corners, 255, cv2.LINE_AA, _SUBPIXEL)
        if grow:
            cv2.polylines(mask, corners, True, 255, max(1, round(2 * grow)), cv2.LINE_AA, _SUBPIXEL)
    return mask
