"""Upright square crops that follow a face steadily and stay inside the picture."""

from collections.abc import Iterable, Sequence

import numpy as np
from scipy.ndimage import gaussian_filter1d

from aia_core.geometry.rotated_box import RotatedBox
from aia_core.ops.arrays import Bytes

_WIDER = 1.5  # Than an encoder's crop, so that the whole matte and some hair are in it.
_TIGHTEST = 0.7  # The share of its side that a square keeps in a small picture. Less would cut off the chin.
_SIGMA = 3.0  # Frames.


def fitted(square: RotatedBox, width: int, height: int) -> RotatedBox:
    """Moved, and if need be shrunk, to lie inside the picture. It reaches outside only where the face itself would."""
    side = max(min(square.side, width, height), _TIGHTEST * square.side)
    x, y = (
        min(max(centre, side / 2), extent - side / 2) if side <= extent else extent / 2
        for centre, extent in ((square.x, width), (square.y, height))
    )
    return RotatedBox(x, y, side)


def steady_squares(crops: Sequence[Sequence[float] | None], runs: Iterable[list[int]]) -> list[RotatedBox]:
    """A square for every frame, from a certificate's crops. A frame without the subject takes the nearest one's."""
    frames, paths = [], []
    for run in runs:
        reach = round(4 * _SIGMA)
        # Reflected about its end points, a steady move is not held back where the run ends.
        path = np.pad(
            np.array([crops[frame] for frame in run])[:, :3], ((reach, reach), (0, 0)), "reflect", reflect_type="odd"
        )
        paths.append(gaussian_filter1d(path, _SIGMA, axis=0)[reach:-reach])
        frames += run
    nearest = np.interp(np.arange(len(crops)), frames, np.arange(len(frames))).round().astype(int)
    return [RotatedBox(x, y, _WIDER * side) for x, y, side in np.concatenate(paths)[nearest].tolist()]


def without_streaks(rgb: Bytes) -> Bytes:
    """A format 1 reference, less the rows and columns that only repeat the edge of the picture that it was cut from."""
    for _ in range(2):
        changes = np.flatnonzero((rgb[1:] != rgb[:-1]).any((1, 2)))
        rgb = (rgb[changes[0] : changes[-1] + 2] if len(changes) else rgb).swapaxes(0, 1)
    return np.ascontiguousarray(rgb)


def centre_square(rgb: Bytes, size: int) -> Bytes:
    height, width = rgb.shape[:2]
    return fitted(RotatedBox(width / 2, height / 2, max(width, height)), width, height).cut(rgb, size)
