"""Aligned crops: the square in which a face matches a model's template, and the way back from it."""

import numpy as np
import torch
from torch import Tensor

from aia_core.geometry.box import Box
from aia_core.geometry.rotated_box import RotatedBox
from aia_core.ops.arrays import Floats
from aia_core.ops.convert import from_floats
from aia_core.ops.filters import resize
from aia_core.ops.raster import grid_sample, pixel_centres

_JAW = (127, 234, 93, 132, 58, 172, 150, 176, 152, 400, 379, 397, 288, 361, 323, 454, 356)
_BROWS = (70, 63, 105, 66, 107, 336, 296, 334, 293, 300)
_NOSE = (168, 197, 5, 4, 98, 97, 2, 326, 327)
_EYES = (33, 160, 158, 133, 153, 144, 362, 385, 387, 263, 373, 380)
_LIPS = (61, 39, 37, 0, 267, 269, 291, 405, 314, 17, 84, 181, 78, 82, 13, 312, 308, 317, 14, 87)
SIXTY_EIGHT = [*_JAW, *_BROWS, *_NOSE, *_EYES, *_LIPS]
"""The mesh's vertices for the usual 68 landmarks, in their usual order."""

# insightface's template in a chip of 112, moved by half a pixel because it counts from the first pixel's centre.
_ARCFACE = 0.5 + np.array(
    [[38.2946, 51.6963], [73.5318, 51.5014], [56.0252, 71.7366], [41.5493, 92.3655], [70.7299, 92.2041]]
)
ENCODER_TEMPLATE = _ARCFACE / 112
SWAPPER_TEMPLATE = (_ARCFACE + np.array([8, 0])) / 128


def five_points(mesh: Floats) -> Floats:
    """(5, 2): the eyes from the picture's left, the tip of the nose, and the corners of the mouth."""
    points = mesh[SIXTY_EIGHT, :2]
    return np.stack([points[36:42].mean(0), points[42:48].mean(0), *points[[30, 48, 54]]])


def aligned(points: Floats, template: Floats) -> RotatedBox:
    """The square in which `points` (N, 2) come nearest to `template` (N, 2), which runs from 0 to 1 across it."""
    seen, wanted = points @ (1, 1j), template @ (1, 1j)
    centred = wanted - wanted.mean()
    turn = np.vdot(centred, seen) / np.vdot(centred, centred)
    centre = seen.mean() + turn * (0.5 + 0.5j - wanted.mean())
    return RotatedBox(float(centre.real), float(centre.imag), float(abs(turn)), float(np.angle(turn)))


def five_point_box(mesh: Floats, template: Floats) -> RotatedBox:
    """The crop of insightface and OpenCV. They measure the misfit in the chip, which widens a turned face's square."""
    unit = aligned(
        template, five_points(mesh).astype(np.float64)
    )  # The picture's first pixel, as a square of the chip.
    x, y = within(unit, np.array([0.5, 0.5]))
    return RotatedBox(float(x), float(y), 1 / unit.side, -unit.angle)


def within(square: RotatedBox, points: Floats) -> Floats:
    """The inverse of `RotatedBox.to_picture`."""
    place = ((points[..., :2] - (square.x, square.y)) @ (1, 1j)) / (square.side * np.exp(1j * square.angle))
    return np.stack([place.real, place.imag], axis=-1) + 0.5


def paste_back(picture: Tensor, square: RotatedBox, box: Box) -> Tensor:
    """A picture (1, C, h, w) that was cut at `square`, as (1, C, H, W) over `box`. Its long side spans the square."""
    height, width = picture.shape[2:]
    long, device = max(height, width), picture.device
    if square.side < 0.95 * long:  # Average first, or detail too fine for the frame would alias.
        picture = resize(picture, *(max(round(side * square.side / long), 1) for side in (height, width)))
    corners = (within(square, np.array([[0, 0], [1, 0], [0, 1]]) + np.array([box.x, box.y])) * 2 - 1) * long
    origin, *steps = from_floats(corners / (width, height), device)
    where = torch.einsum("bihw,ij->bjhw", pixel_centres(box.height, box.width, device), torch.stack(steps) - origin)
    return grid_sample(picture, where + origin.view(2, 1, 1), "bicubic").clamp_(0, 1)
