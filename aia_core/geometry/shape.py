"""Face shape, apart from pose and expression."""

from collections.abc import Sequence

import numpy as np

from aia_core.geometry import landmarks
from aia_core.geometry.pose import Pose, pose_of
from aia_core.geometry.topology import spread, symmetric
from aia_core.ops.arrays import Floats

_MOUTH_WIDTH = 0.6  # A smile widens the mouth too, so only this share of a difference in width is taken as shape.
_MOST = 0.06  # No vertex moves further than this share of the face's height.


def shape_of(meshes: Sequence[Floats]) -> Floats:
    """One person's shape in head space, (468, 3), from the most frontal third of their meshes."""
    poses = [pose_of(mesh) for mesh in meshes]
    return symmetric(np.median([poses[index].to_head(meshes[index]) for index in frontal_third(poses)], axis=0))


def frontal_third(poses: Sequence[Pose]) -> list[int]:
    return np.argsort([-pose.rotation[2, 2] for pose in poses], kind="stable")[: 1 + len(poses) // 3].tolist()


def shape_offsets(source: Floats, target: Floats) -> Floats:
    """Head-space offsets that give the `source` shape the `target`'s proportions, and leave its expression alone.

    Both edges of an eye, or of the mouth, move as one, so that a blink still closes and a smile stays A's.
    """
    offsets = target - source
    held = [*landmarks.RIGID, landmarks.NOSE_BASE]
    wanted = dict(zip(held, offsets[held], strict=True))
    for opening in landmarks.OPENINGS:
        upper, lower = opening
        corners, edge = [upper[0], upper[-1]], [*upper, *lower]
        widening = np.ptp(target[corners, 0]) / np.ptp(source[corners, 0]) - 1
        shift = offsets[corners].mean(0)
        if opening is landmarks.MOUTH:
            widening, shift = widening * _MOUTH_WIDTH, offsets[landmarks.UPPER_LIP]
        stretch = (source[edge] - source[corners].mean(0)) * (widening, 0, 0)
        wanted.update(zip(edge, shift + stretch, strict=True))
    vertices = list(wanted)
    offsets = offsets + spread(vertices, np.array(list(wanted.values())) - offsets[vertices])
    return np.asarray(_MOST * np.tanh(offsets / _MOST) * (1, 1, 0.5))
