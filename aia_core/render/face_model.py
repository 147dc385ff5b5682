"""A small statistical model of faces, which `tools/learn_face_model.py` learns from generated portraits."""

import functools
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from aia_core.ops.arrays import Floats

FILE = Path(__file__).with_suffix(".npz")
SIZE = 48
"""The side of its UV textures."""


@dataclass(frozen=True)
class FaceModel:
    """Shapes are in head space, and shading is a log ratio in UV space. A mode has one standard deviation.

    Attributes:
        action_shapes, action_shading: (5, 468, 3) and (5, S, S): what a whole unit of each action does to a face.
        shape_modes, shading_modes: (M, 468, 3) and (N, S, S): how people differ, apart from expression.
    """

    action_shapes: Floats
    action_shading: Floats
    shape_modes: Floats
    shading_modes: Floats


@functools.cache
def face_model() -> FaceModel:
    with np.load(FILE) as stored:
        return FaceModel(**{name: stored[name].astype(np.float32) for name in stored})
