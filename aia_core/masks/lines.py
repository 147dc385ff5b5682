"""Thin lines around the eyes, and how well a curve in head space follows them."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass, replace

import cv2
import numpy as np

from aia_core.geometry.mesh import eye_centres, face_size, rotated_box_around
from aia_core.geometry.pose import pose_of
from aia_core.ops.arrays import Bytes, Floats

FACE = 192
"""The face's height in a line map's pixels."""

WIDTHS = (2.0, 3.6, 6.5)
"""The widest line that each filter answers to, in those pixels."""

_SIZE, _DIRECTIONS, _NOSE_ROOT = (232, 120), 6, 168
_FINER = 4  # Curves are drawn larger, so that their widths need not be whole pixels.


@dataclass(frozen=True)
class LineMap:
    """An upright strip across the eyes. Curves are in head space, from the root of the nose.

    Attributes:
        contrast: (widths, directions, H, W): how much lighter or darker a pixel is than both of its sides.
        strength: (directions, H, W): the same from 0 to 1, by the skin's own lines nearby.
        from_plate: (2, 3), an affine map to the strip.
        from_head: (4, 2), another.
        yaw: In degrees.
    """

    contrast: Floats
    strength: Floats
    from_plate: Floats
    from_head: Floats
    yaw: float

    def projected(self, curves: Floats) -> Floats:
        """(..., N, 3) as (..., N, 2) in the strip."""
        return curves @ self.from_head[:3] + self.from_head[3]

    def along(self, curves: Floats, shifts: Floats | float = 0.0, width: int | None = None) -> Floats:
        """(..., N): the strength, or one width's contrast, along curves (..., N, 2) that are moved by `shifts`."""
        across, down = np.moveaxis(np.gradient(curves, axis=-2), -1, 0)
        direction = np.rint(np.arctan2(down, across) * _DIRECTIONS / np.pi).astype(np.int32) % _DIRECTIONS
        x, y = np.moveaxis((curves + shifts).astype(np.int32), -1, 0)
        values = self.strength if width is None else self.contrast[width]
        return values[direction, y.clip(0, _SIZE[1] - 1), x.clip(0, _SIZE[0] - 1)]

    def weighted(self, chance: Bytes) -> "LineMap":
        """With each line's strength scaled by `chance`, which is 0..255 over the plate."""
        near = cv2.dilate(cv2.warpAffine(chance, self.from_plate, _SIZE), np.ones((3, 3), np.uint8))
        return replace(self, strength=self.strength * (0.2 + near * np.float32(0.8 / 255)))

    def drawn(self, curves: Iterable[tuple[Floats, Floats]], shape: tuple[int, ...]) -> Bytes:
        """255 on curves (N, 2) of the strip, each with its widths in face heights, over a plate of this shape."""
        fine = np.zeros((_FINER * _SIZE[1], _FINER * _SIZE[0]), np.uint8)
        for curve, widths in curves:
            points = (curve * _FINER).astype(int).tolist()
            for (start, end), width in zip(itertools.pairwise(points), widths, strict=False):
                cv2.line(fine, start, end, 255, round(width * FACE * _FINER))
        matrix = _FINER * self.from_plate
        matrix[:, 2] += matrix[:, :2].sum(1) / 2 - 0.5
        soft = cv2.convertScaleAbs(cv2.blur(fine, (2 * _FINER - 1,) * 2), alpha=1.5)
        return cv2.warpAffine(soft, matrix, shape[::-1], flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)


def line_map(rgb: Bytes, mesh: Floats) -> LineMap:
    scale, pose = FACE / face_size(mesh), pose_of(mesh)
    centre = (eye_centres(mesh).mean(0) + mesh[_NOSE_ROOT, :2]) / 2
    from_plate = cv2.getRotationMatrix2D(centre.tolist(), np.degrees(rotated_box_around(mesh).angle), scale)
    from_plate[:, 2] += np.multiply(_SIZE, (0.5, 0.45)) - centre
    shrink = min(scale, 1.0)
    grey = cv2.resize(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)
    matrix = from_plate / (shrink, shrink, 1)
    matrix[:, 2] += matrix[:, :2].sum(1) / 2 - 0.5  # OpenCV counts from the first pixel's centre.
    strip = cv2.warpAffine(grey, matrix, _SIZE, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)
    level = np.log(strip + np.float32(6 + 0.1 * strip.mean()))
    contrast = np.array([[_contrast(level, width, turn) for turn in range(_DIRECTIONS)] for width in WIDTHS])
    usual = cv2.blur(contrast.mean(1).transpose(1, 2, 0), (21, 21)).transpose(2, 0, 1)[:, None]
    strength = (contrast / (contrast + 3 * usual + np.array([0.02, 0.05, 0.15], np.float32)[:, None, None, None])).max(
        0
    )
    linear, origin = from_plate[:, :2].T, mesh[_NOSE_ROOT, :2]
    from_head = np.vstack([pose.carry(np.eye(3))[:, :2] @ linear, origin @ linear + from_plate[:, 2]])
    return LineMap(contrast, strength, from_plate, from_head.astype(np.float32), float(pose.angles[0]))


def _contrast(level: Floats, width: float, turn: int) -> Floats:
    """A line is lighter, or darker, than what lies on both sides of it. The edge of a shadow is not."""
    cos, sin = np.cos(np.pi * turn / _DIRECTIONS), np.sin(np.pi * turn / _DIRECTIONS)

    def moved(image: Floats, x: float, y: float) -> Floats:
        return cv2.getRectSubPix(image, _SIZE, ((_SIZE[0] - 1) / 2 + x, (_SIZE[1] - 1) / 2 + y))

    smooth = (level + moved(level, 1.5 * cos, 1.5 * sin) + moved(level, -1.5 * cos, -1.5 * sin)) / 3
    one, other = (smooth - moved(smooth, -side * sin, side * cos) for side in (width, -width))
    return np.maximum(np.minimum(one, other), -np.maximum(one, other)).clip(0)
