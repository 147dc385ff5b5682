"""Spectacle frames: long thin lines around the eyes, on a face that shows signs of wearing them."""

import cv2
import numpy as np

from aia_core.geometry import landmarks
from aia_core.geometry.mesh import face_size, rotated_box_around
from aia_core.geometry.rotated_box import RotatedBox
from aia_core.geometry.topology import mirror
from aia_core.ops.arrays import Bytes, Floats

_BRIDGE, _NOSE = 168, [197, 196, 236, 198, 49, 2]
_EVIDENCE = 0.02  # Line contrast, relative to the skin.
_WORKING_SIZE = 200  # Faces taller than this are shrunk to it to find the lines.


def evidence(rgb: Bytes, mesh: Floats) -> float:
    """The contrast of the weakest of three lines that glasses draw: across the nose, and under each eye."""
    size, angle = face_size(mesh), rotated_box_around(mesh).angle
    down = np.array([-np.sin(angle), np.cos(angle)]) * size
    places = [(mesh[_BRIDGE, :2], slice(14, 26))]
    places += [(mesh[list(lower), :2].mean(0) + 0.14 * down, slice(6, 34)) for _, lower in landmarks.OPENINGS[:2]]
    contrasts = []
    for (x, y), columns in places:
        strip = RotatedBox(x, y, 0.2 * size, angle).cut(rgb, 40, cv2.BORDER_REPLICATE)[:, columns].mean(2) + 8
        # A line is lighter, or darker, than the skin both above and below it. The edge of a shadow is not.
        above, below = strip[3:-3] / strip[:-6] - 1, strip[3:-3] / strip[6:] - 1
        lines = np.minimum(np.abs(above), np.abs(below)) * (above * below > 0)
        contrasts.append(np.quantile(lines.max(0), 0.3) - 2 * np.quantile(lines, 0.8))  # Wrinkles are many lines.
    return float(min(contrasts))


def worn(evidences: list[float]) -> bool:
    """From the `evidence` over a clip. Blur hides thin frames, so the sharper pictures decide."""
    return bool(np.quantile(evidences, 0.7) > _EVIDENCE)


def uncovered(rgb: Bytes, mesh: Floats) -> Bytes:
    """(H, W): 0 on the frames of the glasses, and 255 elsewhere."""
    scale = min(1.0, _WORKING_SIZE / face_size(mesh))
    small, points = cv2.resize(rgb, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA), mesh[:, :2] * scale
    size = face_size(mesh) * scale
    skin = cv2.medianBlur(small, 2 * round(0.03 * size) + 1)
    contrast = cv2.absdiff(small, skin).sum(2, dtype=np.float32) / (skin.sum(2, dtype=np.float32) + 24)
    contrast *= _zone(points, size, contrast.shape)

    _, labels, stats, _ = cv2.connectedComponentsWithStats((contrast > 0.055).astype(np.uint8))
    long = np.hypot(stats[:, cv2.CC_STAT_WIDTH], stats[:, cv2.CC_STAT_HEIGHT]) > 0.09 * size
    long[0] = False
    frames = cv2.GaussianBlur(long[labels] * np.clip(contrast / 0.09, 0, 1), (0, 0), 0.8)
    return 255 - cv2.resize(cv2.convertScaleAbs(frames, alpha=255 * 2.5), rgb.shape[1::-1])


def _zone(points: Floats, size: float, shape: tuple[int, ...]) -> Bytes:
    """1 where frames can be: from brows to cheekbones and out to the ears, but not on the eyes, brows or nose."""

    def outline(vertices: list[int]) -> list[np.ndarray]:
        return [points[side].round().astype(np.int32) for side in (vertices, mirror()[vertices])]

    zone = np.zeros(shape, np.uint8)
    cv2.fillConvexPoly(zone, cv2.convexHull(np.vstack(outline([21, 105, 127, 234, 123, 50, 36, 195]))), 1)
    upper, lower = landmarks.LEFT_EYE
    for vertices, margin in (([*upper, *lower[::-1]], 0.07), (list(landmarks.LEFT_BROW), 0.012), (_NOSE, 0.012)):
        for shape_ in outline(vertices):
            cv2.fillPoly(zone, [shape_], 0)
            cv2.polylines(zone, [shape_], True, 0, max(1, round(margin * size)))
    return zone
