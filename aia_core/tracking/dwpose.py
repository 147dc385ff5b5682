"""DWPose, for the body. The tracked face says where the person is, so its person detector is not needed."""

from dataclasses import dataclass

import numpy as np

from aia_core.geometry.mesh import face_centre, face_size
from aia_core.geometry.rotated_box import RotatedBox
from aia_core.ops.arrays import Bytes, Floats
from aia_core.ops.blob import IMAGENET, blob
from aia_core.runtime import assets
from aia_core.runtime.fetch import locate
from aia_core.runtime.sessions import Net, Studio, net

_WIDTH, _HEIGHT = 288, 384
_BINS_PER_PIXEL = 2
_SURE = 0.3
_FACES_TALL, _FACES_DOWN = 6.0, 1.5  # The crop takes in the head and the upper body.
_FROM_COCO = [0, 0, 6, 8, 10, 5, 7, 9, 12, 14, 16, 11, 13, 15, 2, 1, 4, 3]
_NECK, _SHOULDERS = 1, [2, 5]


@dataclass(frozen=True)
class DWPose(Studio):
    """The graph scores each of 133 points along x and along y. The first 17 are COCO's."""

    net: Net

    def joints(self, rgb: Bytes, mesh: Floats) -> Floats:
        (x, y), size, inset = face_centre(mesh), face_size(mesh), (_HEIGHT - _WIDTH) // 2
        square = RotatedBox(float(x), float(y) + _FACES_DOWN * size, _FACES_TALL * size)
        across, down = self.net(blob([square.cut(rgb, _HEIGHT)[:, inset:-inset]], *IMAGENET))
        across, down = across[0, _FROM_COCO], down[0, _FROM_COCO]
        found = np.column_stack([across.argmax(1), down.argmax(1)]) / _BINS_PER_PIXEL + np.array([inset + 0.5, 0.5])
        joints = square.to_picture(found / _HEIGHT)
        joints[np.minimum(across.max(1), down.max(1)) <= _SURE] = np.nan
        joints[_NECK] = joints[_SHOULDERS].mean(0)
        return joints


def build(device: str) -> DWPose | None:
    """None unless its file is on this machine. The face does not depend on it, so it is never downloaded unasked."""
    return DWPose(net(assets.DWPOSE, device)) if locate(assets.DWPOSE) else None
