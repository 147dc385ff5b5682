"""Head pose: the rotation, scale and position that carry head space into the picture."""

from dataclasses import dataclass

import numpy as np

from aia_core.geometry.landmarks import RIGID
from aia_core.geometry.topology import mean_shape
from aia_core.ops.arrays import Floats


@dataclass(frozen=True)
class Pose:
    """picture = scale · head @ rotation + position, for rows of x, y and depth."""

    rotation: Floats
    scale: float
    position: Floats

    def to_head(self, mesh: Floats) -> Floats:
        return (mesh - self.position) @ self.rotation.T / self.scale

    def carry(self, offsets: Floats) -> Floats:
        """Head-space displacements (N, 3) as displacements in the picture."""
        return self.scale * offsets @ self.rotation

    @property
    def angles(self) -> Floats:
        """Yaw, pitch and roll in degrees: positive to the picture's right, downward, and clockwise."""
        across, _, away = self.rotation
        return np.degrees([np.arctan2(-away[0], away[2]), np.arcsin(-away[1]), np.arctan2(across[1], across[0])])


def pose_of(mesh: Floats) -> Pose:
    head, seen = mean_shape()[list(RIGID)], mesh[list(RIGID)].astype(np.float64)
    centred = head - head.mean(0)
    left, strengths, right = np.linalg.svd(centred.T @ (seen - seen.mean(0)))
    signs = np.array([1, 1, np.linalg.det(left @ right)])
    rotation, scale = left * signs @ right, float(strengths @ signs / np.sum(centred**2))
    return Pose(rotation, scale, seen.mean(0) - scale * head.mean(0) @ rotation)
