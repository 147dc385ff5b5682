"""Face Landmarker v2, which gives a face its final mesh, its irises and its expression."""

from dataclasses import replace

import cv2
import numpy as np

from aia_core.geometry import landmarks
from aia_core.geometry.mesh import eye_centres, face_centre, face_size, rotated_box_around
from aia_core.ops.arrays import Bytes, Floats
from aia_core.runtime import assets
from aia_core.runtime.litert import model, normalise_exposure
from aia_core.tracking.mesh import MeshFit
from aia_core.types.expression import Expression

_IRISES = 10
_STRAYED = 0.2  # Of the face's height. A mesh that lands further away has not found this face.

# The 146 points from which MediaPipe reads blendshapes, in the order of their numbers.
_READ = sorted(
    {
        *landmarks.OVAL,
        *landmarks.LIPS,
        *(vertex for opening in landmarks.OPENINGS for edge in opening for vertex in edge),
        *landmarks.LEFT_BROW,
        *landmarks.RIGHT_BROW,
        *(168, 6, 197, 195, 5, 4, 1, 8),
        *range(landmarks.COUNT, landmarks.COUNT + _IRISES),
    }
)


def refine(rgb: Bytes, fit: MeshFit) -> MeshFit:
    """The fit with this model's mesh, which closes the eyes and lips as the first mesh never quite does."""
    mesh, expression = read_face(rgb, fit.mesh)
    near = np.linalg.norm(face_centre(mesh) - face_centre(fit.mesh)) < _STRAYED * face_size(fit.mesh)
    return replace(fit, mesh=mesh if near else fit.mesh, expression=expression)


def read_face(rgb: Bytes, near: Floats) -> tuple[Floats, Expression]:
    """The mesh and the expression of the face that lies about where the mesh `near` does."""
    net, box = model(assets.FACE_LANDMARKER, "face_landmarks_detector.tflite"), rotated_box_around(near)
    points = net(normalise_exposure(box.cut(rgb, net.size, cv2.BORDER_REPLICATE)))[0].reshape(-1, 3) / net.size
    points = np.column_stack([box.to_picture(points[:, :2]), points[:, 2] * box.side]).astype(np.float32)
    mesh = points[: landmarks.COUNT]
    irises = points[landmarks.COUNT :, :2].reshape(2, -1, 2) - eye_centres(mesh)[:, None]
    return mesh, Expression(blendshapes_of(mesh, irises), irises)


def blendshapes_of(mesh: Floats, irises: Floats) -> Floats:
    """(52,) for a mesh, with `irises` as an `Expression` holds them."""
    points = np.vstack([mesh[:, :2], *(irises + eye_centres(mesh)[:, None])])
    return model(assets.FACE_LANDMARKER, "face_blendshapes.tflite").run(points[None, _READ].astype(np.float32))[0]
