"""The ways in which a fit may change the face. A coefficient of 1 is one standard deviation of the prior.

Every mode is smooth and left-right symmetric. A free warp scores higher, and gives wavy lips.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from aia_core.geometry import landmarks, topology
from aia_core.geometry.pose import pose_of
from aia_core.ops.arrays import Floats
from aia_core.ops.convert import from_floats
from aia_core.render import uv
from aia_core.render.face_model import SIZE, face_model
from aia_core.runtime.cache import device_cache
from aia_core.swappers.mesh import SHADE

# Beside the learnt modes there are local ones: their count, their width in face heights, and their size.
_SHAPES, _SHAPE_WIDTH, _SHAPE_SIZE = 26, 0.08, 0.009
_SHADINGS, _SHADING_WIDTH, _SHADING_SIZE = 50, 0.07, 0.05
_TINTS, _TINT_SIZE = 16, 0.015
_LEARNT_SHAPE, _ACTION = 1.25, 0.3  # The landmarks understate how people differ, so those modes are widened.


@dataclass(frozen=True)
class Prior:
    """`shapes` is (M, 468, 3) in head space, and `shadings` (N, 3, S, S) are log gains in UV space."""

    shapes: Floats
    shadings: Tensor

    @property
    def count(self) -> int:
        return len(self.shapes) + len(self.shadings)

    def offsets(self, coefficients: Tensor) -> Floats:
        return np.tensordot(coefficients[: len(self.shapes)].cpu().numpy(), self.shapes, 1)

    def shading(self, coefficients: Tensor) -> Tensor:
        """(1, 3, S, S)."""
        return torch.tensordot(coefficients[len(self.shapes) :], self.shadings, 1)[None]


@device_cache()
@torch.inference_mode(False)
def prior(device: torch.device) -> Prior:
    inside = uv.regions(torch.device("cpu"), SIZE).inset[0].numpy()
    return Prior(_shape_modes(), from_floats(_shading_modes() * np.clip((inside - 0.03) / 0.1, 0, 1), device))


def _smooth_modes(points: Floats, mirror: Floats, parity: int, width: float, count: int) -> Floats:
    """(count, N): the leading modes of a Gaussian process over `points`, of unit variance, even or odd."""
    kernel = sum(
        sign * np.exp(-np.square(points[:, None] - other).sum(2) / (2 * width**2))
        for sign, other in ((1, points), (parity, mirror))
    )
    values, vectors = np.linalg.eigh(kernel / 2)
    modes = (vectors * np.sqrt(values.clip(0))).T[: -count - 1 : -1]
    return modes * np.sign(modes @ np.cos(np.arange(len(points))))[:, None]


def _shape_modes() -> Floats:
    model, mean = face_model(), topology.mean_shape()
    local = [
        _smooth_modes(mean, mean * (-1, 1, 1), sign, _SHAPE_WIDTH, _SHAPES)[..., None] * axis
        for sign, axis in ((-1, (1, 0, 0)), (1, (0, 1, 0)))
    ]
    modes = np.concatenate(
        [_LEARNT_SHAPE * model.shape_modes, _ACTION * model.action_shapes, _SHAPE_SIZE * np.concatenate(local)]
    )
    return np.array([_with_lips_together(_without_pose(mode)) for mode in modes], np.float32)


def _with_lips_together(mode: Floats) -> Floats:
    """The mouth stays as open as A's."""
    upper, lower = (list(edge[1:-1]) for edge in landmarks.MOUTH)
    half = (mode[lower] - mode[upper]) / 2
    return mode + topology.spread([*upper, *lower, *landmarks.RIGID, landmarks.CHIN], np.vstack([half, -half]))


def _without_pose(mode: Floats) -> Floats:
    mean = topology.mean_shape()
    return pose_of(mean + mode).to_head(mean + mode) - mean


def _shading_modes() -> Floats:
    half = (np.indices((SIZE // 2, SIZE // 4))[::-1].reshape(2, -1).T + 0.5) * 2 / SIZE - (0.5, 0)
    coarse = _smooth_modes(half, half * (-1, 1), 1, _SHADING_WIDTH, _SHADINGS).reshape(-1, SIZE // 2, SIZE // 4)
    local = np.concatenate([coarse, coarse[..., ::-1]], axis=2)
    local = torch.nn.functional.interpolate(torch.tensor(local)[None], size=SIZE, mode="bicubic")[0].numpy()
    grey = np.concatenate([face_model().shading_modes, _SHADING_SIZE * local])[:, None] * np.array(SHADE)[:, None, None]
    red = _TINT_SIZE * local[:_TINTS, None] * np.array([1, -0.6, -0.4])[:, None, None]
    return np.concatenate([grey, red])
