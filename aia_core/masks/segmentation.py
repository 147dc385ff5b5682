"""What covers the face, by XSeg's occlusion mask or by BiSeNet's face parsing."""

from dataclasses import dataclass

import cv2
import numpy as np

from aia_core.geometry.align import SWAPPER_TEMPLATE, five_point_box, paste_back, within
from aia_core.geometry.box import Box
from aia_core.geometry.rotated_box import RotatedBox
from aia_core.ops.arrays import Bytes, Floats
from aia_core.ops.blob import IMAGENET, blob
from aia_core.ops.convert import from_floats, to_bytes
from aia_core.runtime import assets
from aia_core.runtime.sessions import Net, Studio, net

_FACE_CLASSES = (1, 2, 3, 4, 5, 6, 10, 11, 12, 13)  # Skin, brows, eyes, glasses, nose, mouth and lips.
_RIM = 0.04  # Of the crop's side: how far the mesh and a model may disagree about the face's outline.


@dataclass(frozen=True)
class OcclusionMask(Studio):
    net: Net

    def visible(self, rgb: Bytes, mesh: Floats, box: Box) -> Bytes:
        square, crop = _crop(rgb, mesh, 256)
        face = self.net(crop[None, ..., ::-1] / np.float32(255))[0]  # BGR, with the channels last.
        return _uncovered(face.reshape(crop.shape[:2]).clip(0, 1), square, mesh, box)


@dataclass(frozen=True)
class ParsingMask(Studio):
    net: Net

    def visible(self, rgb: Bytes, mesh: Floats, box: Box) -> Bytes:
        square, crop = _crop(rgb, mesh, 512)
        classes = self.net(blob([crop], *IMAGENET))[0][0].argmax(0)
        return _uncovered(np.isin(classes, _FACE_CLASSES).astype(np.float32), square, mesh, box)


def _crop(rgb: Bytes, mesh: Floats, size: int) -> tuple[RotatedBox, Bytes]:
    square = five_point_box(mesh, SWAPPER_TEMPLATE)
    return square, square.cut(rgb, size, cv2.BORDER_REPLICATE)


def _uncovered(face: Floats, square: RotatedBox, mesh: Floats, box: Box) -> Bytes:
    """Both models mark the face that they see. What covers it is the rest of the mesh, and not the scene around."""
    size = len(face)
    outline = np.zeros_like(face)
    cv2.fillConvexPoly(outline, cv2.convexHull((within(square, mesh) * size).astype(np.int32)), 1)
    rim, wide = (np.ones((2 * round(reach * size) + 1,) * 2, np.uint8) for reach in (_RIM, 2 * _RIM))
    inner = cv2.erode(outline, rim, borderType=cv2.BORDER_CONSTANT, borderValue=0)
    # Whatever reaches well into the face is followed back out across the outline.
    covered = np.minimum(cv2.dilate((1 - face) * inner, wide), 1 - face)
    covered = (2 * cv2.GaussianBlur(covered, (0, 0), size / 100)).clip(0, 1)
    covered[[0, -1]] = covered[:, [0, -1]] = 0
    return np.asarray(to_bytes(1 - paste_back(from_floats(covered, "cpu")[None, None], square, box))[0, 0])


def occlusion(device: str) -> OcclusionMask:
    return OcclusionMask(net(assets.XSEG, device))


def parsing(device: str) -> ParsingMask:
    return ParsingMask(net(assets.BISENET, device))
