"""Take the jitter out of a run of meshes without delaying them."""

import numpy as np

from aia_core.geometry.mesh import face_size
from aia_core.ops.arrays import Floats

_JITTER = 0.006  # Of the face's height. A larger departure from the neighbouring frames is real motion.


def smooth_meshes(meshes: Floats) -> Floats:
    """(N, 468, 3) consecutive meshes, each drawn toward the midpoint of its neighbours.

    The filter is symmetric, so it has no lag, and it leaves steady motion, blinks and sudden moves as they are.
    Meshes that repeat count once, and stay equal.
    """
    new = np.concatenate([[True], (meshes[1:] != meshes[:-1]).any((1, 2))])
    result = meshes[new]
    jitter = _JITTER * np.array([face_size(mesh) for mesh in result[1:-1]], np.float32).reshape(-1, 1, 1)
    for _ in range(3):
        pull = (result[:-2] + result[2:]) / 2 - result[1:-1]
        result[1:-1] += 0.5 * pull / (1 + np.sum(pull[..., :2] ** 2, axis=2, keepdims=True) / jitter**2)
    return result[new.cumsum() - 1]
