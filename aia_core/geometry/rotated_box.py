"""The rotated box in which a model sees a face."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from aia_core.ops.arrays import Bytes, Floats


@dataclass(frozen=True)
class RotatedBox:
    """A square of a picture: its centre and side in pixels, and its clockwise turn in radians."""

    x: float
    y: float
    side: float
    angle: float = 0.0

    def to_picture(self, points: Floats) -> Floats:
        """Map (..., 2) points, which run from 0 to 1 across the square, to the picture's pixels."""
        cos, sin = math.cos(self.angle) * self.side, math.sin(self.angle) * self.side
        return (points - 0.5) @ np.array([[cos, sin], [-sin, cos]]) + (self.x, self.y)

    def cut(self, rgb: Bytes, size: int, border: int = cv2.BORDER_CONSTANT) -> Bytes:
        """The square's content, upright, as (size, size, 3)."""
        corners = self.to_picture(np.array([[0.0, 0], [1, 0], [0, 1], [1, 1]]))
        factor = int(self.side / size + 0.25)
        if factor > 1:  # Average first: bilinear sampling alone would alias a large face.
            left, top = np.maximum(corners.min(0).astype(int) - 2 * factor, 0)
            right, bottom = np.maximum(corners.max(0).astype(int) + 2 * factor, 0)
            if min(rgb[top:bottom, left:right].shape[:2]) >= factor:
                scale = 1 / factor
                rgb = cv2.resize(rgb[top:bottom, left:right], None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
                corners = (corners - (left, top)) * scale
        across, down = (corners[1:3] - corners[0]) / size
        matrix = np.stack([across, down, corners[0] + (across + down) / 2 - 0.5], axis=1)
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(rgb, matrix, (size, size), flags=flags, borderMode=border)
