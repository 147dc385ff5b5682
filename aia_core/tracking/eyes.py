"""Fit the eyelids with a model of their own. The face mesh never quite closes an eye, and misplaces the far one."""

import functools
import math
from dataclasses import replace

import cv2
import numpy as np

from aia_core.geometry import topology
from aia_core.geometry.landmarks import LEFT_EYE, RIGHT_EYE
from aia_core.geometry.mesh import face_size
from aia_core.geometry.rotated_box import RotatedBox
from aia_core.ops.arrays import Bytes
from aia_core.runtime import assets
from aia_core.runtime.litert import model, normalise_exposure
from aia_core.tracking.mesh import MeshFit

_SMALLEST_FACE = 64
_REACH = 0.085  # Of the face's height: skin this near an eye follows its lids.
_MOST = 0.04  # A larger correction than this means that the model has not found the eye.

# In the model's order: along the lower lid from the outer corner, then along the upper one.
_CONTOURS = [[*lower, *upper[1:-1]] for upper, lower in (LEFT_EYE, RIGHT_EYE)]


def with_eyelids(rgb: Bytes, fit: MeshFit) -> MeshFit:
    mesh, size = fit.mesh, face_size(fit.mesh)
    if size < _SMALLEST_FACE:
        return fit
    net, moves = model(assets.EYE_CONTOURS), []
    for contour, side in zip(_CONTOURS, (1, -1), strict=True):  # The model knows one eye; the other is mirrored.
        outer, inner = mesh[contour[0]], mesh[contour[8]]
        (x, y, _), across = (outer + inner) / 2, (inner - outer) * side
        square = RotatedBox(x, y, 2.3 * float(np.linalg.norm(across)), math.atan2(across[1], across[0]))
        crop = normalise_exposure(square.cut(rgb, net.size, cv2.BORDER_REPLICATE))
        found = net(crop[:, ::side])[0].reshape(-1, 3)[: len(contour), :2] / net.size
        move = square.to_picture((found - 0.5) * (side, 1) + 0.5) - mesh[contour, :2]
        moves.append(move / (1 + (np.linalg.norm(move, axis=1).mean() / (_MOST * size)) ** 4))
    spread = topology.spread([*_CONTOURS[0], *_CONTOURS[1], *_held()], np.vstack(moves))
    return replace(fit, mesh=mesh + np.pad(spread, ((0, 0), (0, 1))).astype(np.float32))


@functools.cache
def _held() -> list[int]:
    shape = topology.mean_shape()
    distances = np.linalg.norm(shape[:, None] - shape[[*_CONTOURS[0], *_CONTOURS[1]]], axis=2).min(1)
    return np.flatnonzero(distances > _REACH).tolist()
