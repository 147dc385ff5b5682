"""What Wan sees of each frame: a steady crop around the head or the face, or all of it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from aia_core.geometry.mesh import face_centre
from aia_core.geometry.rotated_box import RotatedBox
from aia_core.ops.arrays import Bytes, Floats
from aia_core.types.track import Observation, Track, runs

_MARGIN = 0.12  # Of the face's height. It holds B's outline too, and lies inside an observation's box.
_FACES_TALL = {"head": 2.0, "face": 1.3}
_STEADINESS = 8.0  # Frames: the width of the Gaussian that the crop follows the head with.
_KERNEL = 41
_MULTIPLE = 16


@dataclass(frozen=True)
class View:
    """A picture of `size` (width, height), whose long side spans `square`."""

    square: RotatedBox
    size: tuple[int, int]

    @property
    def scale(self) -> float:
        return max(self.size) / self.square.side

    @property
    def corner(self) -> Floats:
        """Where its top left is in the frame."""
        return np.array([self.square.x, self.square.y]) - np.array(self.size) / 2 / self.scale

    def cut(self, picture: Bytes, origin: tuple[int, int] = (0, 0)) -> Bytes:
        """The view of a picture whose top left is at `origin` of the frame. The picture's edge repeats beyond it."""
        long, square = (
            max(self.size),
            RotatedBox(self.square.x - origin[0], self.square.y - origin[1], self.square.side),
        )
        left, top = ((long - side) // 2 for side in self.size)
        return square.cut(picture, long, cv2.BORDER_REPLICATE)[top : long - top, left : long - left]

    def hole(self, seen: Observation, frame_size: tuple[int, int]) -> tuple[slice, slice]:
        """The rows and columns that Wan fills. VACE does better with a box than with a tight mask."""
        first, last = _extent(seen)
        # A face at the frame's edge is repeated beyond it, so there the box runs on to the edge of the view.
        extent = np.stack([np.where(first < 0, -np.inf, first), np.where(last > frame_size, np.inf, last)])
        (left, top), (right, bottom) = ((extent - self.corner) * self.scale).clip(0, self.size)
        return slice(int(top), math.ceil(bottom)), slice(int(left), math.ceil(right))


def views(track: Track, framing: str, short_side: int) -> dict[int, View]:
    """A view for each tracked frame. They depend on the track alone, so a span made again is framed as before."""
    if framing == "frame":
        whole = np.array(track.size)
        width, height = np.rint(whole / whole.min() * short_side / _MULTIPLE).astype(int) * _MULTIPLE
        side = max(width, height) * (whole / (width, height)).max()
        square = RotatedBox(track.size[0] / 2, track.size[1] / 2, float(side))
        return dict.fromkeys(track.observations, View(square, (int(width), int(height))))
    return {
        frame: View(square, (short_side, short_side))
        for run in runs(track.observations, track.shots)
        for frame, square in zip(
            run, _following([track.observations[f] for f in run], track.size, framing), strict=True
        )
    }


def _extent(seen: Observation) -> Floats:
    """(2, 2): the top left and the bottom right of the face with its margin."""
    points = seen.mesh[:, :2]
    return np.stack([points.min(0) - _MARGIN * seen.size, points.max(0) + _MARGIN * seen.size])


def _following(observations: list[Observation], frame_size: tuple[int, int], framing: str) -> Iterator[RotatedBox]:
    centres = _smoothed(np.array([face_centre(seen.mesh) for seen in observations], np.float64))
    usual = _smoothed(
        np.array([[min(_FACES_TALL[framing] * seen.size, *frame_size)] for seen in observations], np.float64)
    )
    # The crop lags a sudden move, so around one it opens up until the face is still inside.
    extents = np.array([_extent(seen).clip(0, frame_size) for seen in observations])
    needed = (2 * np.abs(extents - centres[:, None]).max((1, 2))).clip(0, max(frame_size))
    sides = np.maximum(usual, _smoothed(cv2.dilate(needed[:, None], np.ones((_KERNEL, 1), np.uint8))))
    for centre, (side,) in zip(centres, sides, strict=True):
        slack = np.maximum(np.array(frame_size) - side, 0) / 2
        x, y = centre.clip(np.array(frame_size) / 2 - slack, np.array(frame_size) / 2 + slack)
        yield RotatedBox(float(x), float(y), float(side))


def _smoothed(rows: Floats) -> Floats:
    return cv2.GaussianBlur(rows, (1, _KERNEL), 0, sigmaY=_STEADINESS, borderType=cv2.BORDER_REPLICATE)
