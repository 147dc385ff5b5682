"""The rectangle of a frame that is worked on."""

from dataclasses import dataclass
from types import EllipsisType

import cv2
import numpy as np

from aia_core.ops.arrays import Bytes, Floats


@dataclass(frozen=True)
class Box:
    """Whole pixels. It may reach past the frame's edge."""

    x: int
    y: int
    width: int
    height: int

    @property
    def index(self) -> tuple[EllipsisType, slice, slice]:
        """Picks it from planes, (..., H, W), that it lies wholly within."""
        return ..., slice(self.y, self.y + self.height), slice(self.x, self.x + self.width)

    def local(self, mesh: Floats) -> Floats:
        """A mesh in the frame's pixels, as the same mesh in this box's."""
        return mesh - np.array([self.x, self.y, 0], np.float32)

    def shared(self, width: int, height: int) -> tuple[tuple[slice, slice], tuple[slice, slice]]:
        """The part that lies in a frame of this size: as slices of the frame, and as slices of the box."""
        left, right = max(self.x, 0), min(self.x + self.width, width)
        top, bottom = max(self.y, 0), min(self.y + self.height, height)
        in_box = slice(top - self.y, bottom - self.y), slice(left - self.x, right - self.x)
        return (slice(top, bottom), slice(left, right)), in_box

    def cut(self, rgb: Bytes) -> Bytes:
        """(height, width, 3), with the frame's edge repeated beyond it."""
        in_frame, (rows, columns) = self.shared(rgb.shape[1], rgb.shape[0])
        padding = rows.start, self.height - rows.stop, columns.start, self.width - columns.stop
        return cv2.copyMakeBorder(rgb[in_frame], *padding, cv2.BORDER_REPLICATE)


def bounds(points: Floats) -> tuple[Floats, Floats]:
    """The least and the greatest x and y of (N, 2 or 3) points. Along its first axis, numpy is far slower."""
    across = np.ascontiguousarray(points.T[:2])
    return across.min(1), across.max(1)


def box_around(points: Floats, size: tuple[int, int] | None = None) -> Box:
    """A box centred on (N, 2) points: of the given width and height, or else the least multiple of 16 to hold them."""
    least, greatest = bounds(points)
    width, height = size or (int(side) for side in np.ceil((greatest - least) / 16) * 16)
    x, y = (least + greatest) / 2
    return Box(round(float(x) - width / 2), round(float(y) - height / 2), width, height)
