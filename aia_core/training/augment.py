"""The augmentations of AHS, at the rates of its sections 7, 7.3 and 8.3."""

from dataclasses import replace

import cv2
import numpy as np
import torch
from torch import Tensor

from aia_core.geometry.mesh import face_centre, face_size
from aia_core.geometry.pose import pose_of
from aia_core.head.canvas import boxed
from aia_core.head.cutout import Cutout
from aia_core.head.geometry import reposed
from aia_core.head.matting import grown
from aia_core.ops.arrays import Floats
from aia_core.ops.convert import from_floats
from aia_core.ops.raster import pixel_centres

DILATED, MERGED, BOXED = 0.9, 0.5, 0.5
REENACTED = 0.7
RELIT = 0.7
"""Of the pictures that are reenacted."""

_TURNS, _TURN_SHARES = ((0, 5), (5, 10), (15, 25)), (0.37, 0.31, 0.32)  # Degrees.


def augmented_mask(mask: Tensor, size: float, random: np.random.Generator) -> Tensor:
    """A mask that holds `mask` (1, 1, H, W), and whose outline no longer tells the shape of the head."""
    dilate, merge, box = random.random(3) < (DILATED, MERGED, BOXED)
    if dilate:
        mask = (grown(mask, random.uniform(0.02, 0.25) * size) > 0.5).float()
    if merge:
        mask = torch.maximum(mask, _blob(mask, size, random))
    return boxed(mask, random.uniform(0, 0.6) * size) if box else mask


def _blob(mask: Tensor, size: float, random: np.random.Generator) -> Tensor:
    """An ellipse that overlaps the mask, as other hair might."""
    inside = mask[0, 0].nonzero()
    y, x = inside[random.integers(len(inside))].tolist()
    canvas = np.zeros(mask.shape[2:], np.float32)
    cv2.ellipse(
        canvas, ((x, y), (random.uniform((0.5, 1), (1.2, 2.5)) * size).tolist(), random.uniform(-30, 30)), 1, -1
    )
    return from_floats(canvas, mask.device)[None, None]


def reenacted(head: Cutout, driver: Floats, random: np.random.Generator) -> Cutout:
    """The head turned a random way, with the expression of the mesh `driver`."""
    pose, way = pose_of(head.mesh), random.uniform(0, 2 * np.pi)
    turn = np.radians(random.uniform(*_TURNS[random.choice(len(_TURNS), p=_TURN_SHARES)]))
    rotation = pose.rotation @ cv2.Rodrigues(turn * np.array([np.cos(way), np.sin(way), 0]))[0]
    posed = replace(pose, rotation=rotation).carry(pose_of(driver).to_head(driver)) + pose.position
    mesh = reposed(head.mesh, posed)
    return Cutout(head.moved(mesh, *head.layers.shape[2:]), mesh)


def relit(head: Cutout, random: np.random.Generator) -> Cutout:
    """The head under a light of a random direction, strength and colour."""
    device, (height, width) = head.layers.device, head.layers.shape[2:]
    places = pixel_centres(height, width, device) - from_floats(face_centre(head.mesh), device).view(2, 1, 1)
    side = (places * from_floats(random.normal(0, 1.5, (2, 1, 1)), device)).sum(1, keepdim=True) / face_size(head.mesh)
    colour = from_floats(random.normal(0, 0.2) + random.normal(0, 0.08, (3, 1, 1)), device)
    rgb = (head.layers[:, :3] * torch.exp(0.5 * side.tanh() + colour)).clamp(0, 1)
    return replace(head, layers=torch.cat([rgb, head.layers[:, 3:]], dim=1))
