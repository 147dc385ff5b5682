"""The one face in a photo."""

from pathlib import Path

import cv2
import numpy as np

from aia_core.errors import InputError
from aia_core.geometry.box import Box, box_around
from aia_core.geometry.mesh import face_centre, face_size
from aia_core.media.photo import read_photo
from aia_core.ops.arrays import Bytes, Floats
from aia_core.runtime.fetch import sha256_of
from aia_core.runtime.spill import Spilled
from aia_core.tracking import detect
from aia_core.tracking.landmarker import read_face, refine
from aia_core.tracking.mesh import MeshFit, confirmed, first_fit
from aia_core.types.portrait import Portrait

CLEARLY_LARGER = 1.4
_REACH = 0.8  # From a face's centre to the edge of its portrait, in face sizes.
_LARGEST_FACE = 1200  # Pixels. More detail than this is of no use in any frame within the limits.


def faces_in(rgb: Bytes) -> list[MeshFit]:
    """Every confirmed face in a picture, largest first."""
    fits = (first_fit(rgb, detection) for detection in detect.TiledDetector().find(rgb))
    kept: list[MeshFit] = []
    for found in sorted((f for f in fits if confirmed(rgb, f, new=True)), key=lambda f: -face_size(f.mesh)):
        gaps = (np.linalg.norm(face_centre(found.mesh) - face_centre(k.mesh)) / face_size(k.mesh) for k in kept)
        if all(gap > 0.3 for gap in gaps):
            kept.append(found)
    return kept


def portrait_box(mesh: Floats) -> Box:
    return box_around(face_centre(mesh) + np.array([[-_REACH], [_REACH]]) * face_size(mesh))


def read_portrait(path: Path) -> Portrait:
    rgb = read_photo(path)
    faces = faces_in(rgb)
    if not faces:
        raise InputError(f"no face was found in {path}; use a clear photo of one person")
    mesh = refine(rgb, faces[0]).mesh
    if len(faces) > 1 and face_size(mesh) < CLEARLY_LARGER * face_size(faces[1].mesh):
        raise InputError(
            f"{path} shows {len(faces)} faces and none is clearly the largest; crop it to the one you mean"
        )
    whole, placed, scale = Spilled(rgb), mesh, _LARGEST_FACE / face_size(mesh)
    if scale < 1:
        rgb, mesh = cv2.resize(rgb, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA), mesh * scale
    box = portrait_box(mesh)
    inside = np.zeros((box.height, box.width), np.uint8)
    inside[box.shared(rgb.shape[1], rgb.shape[0])[1]] = 255
    expression = read_face(rgb, mesh)[1]
    return Portrait(box.cut(rgb), inside, box.local(mesh), sha256_of(path), whole, placed, expression, path.name)
