"""Bend the real picture to a new face's outline, while whatever is in front of the face stays where it is."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from aia_core.geometry.box import Box
from aia_core.ops.convert import luma
from aia_core.ops.filters import blur, reduced, resize, smoothstep
from aia_core.ops.raster import gather_vertices, grid_sample, interpolate, pixel_centres
from aia_core.render import uv

_COARSE = 80  # The side of the grid on which smooth fields are worked out.
_RUN = 8  # Pixels in a row.
_TURNING, _IN_PROFILE = (38, 50), 0.25  # Degrees of yaw, and a share.


def mobility(visible: Tensor, meshes: Tensor) -> Tensor:
    """(B, 468, 1): 1 where a vertex may move, falling to 0 near what is not `visible` (B, 1, H, W)."""
    free = smoothstep(blur(reduced(visible, _COARSE, _COARSE), _COARSE / 24), 0.5, 1.0)
    at = meshes[..., :2] / meshes.new_tensor([visible.shape[3], visible.shape[2]]) * 2 - 1
    return grid_sample(free, at.mT[..., None])[:, 0]


def in_profile(yaws: Sequence[float], like: Tensor) -> Tensor:
    """(B, 1, 1): the share of a new shape that is drawn. In profile its depth shows, which no photo measured."""
    return like.new_tensor(np.interp(np.abs(yaws), _TURNING, (1, _IN_PROFILE))).view(-1, 1, 1)


def padded(image: Tensor, window: Box, height: int, width: int) -> Tensor:
    """Something that fills a window, with zeros to fill the box around it."""
    right, below = width - window.x - window.width, height - window.y - window.height
    return functional.pad(image, (window.x, right, window.y, below))


def steps(nearest: Tensor, new: Tensor, move: Tensor, window: Box, height: int, width: int) -> Tensor:
    """(B, 3, 80, 80) over the box: the step from each spot on the mesh `new` back to the real one, and 1 on the mesh.

    It is smooth, so every other pixel of every other row is enough to draw it.
    """
    few = nearest[:, ::2, ::2]
    step = interpolate(few, (new + 0.5) / 2, uv.triangles(new.device), -move[..., :2])
    half = Box(window.x // 2, window.y // 2, few.shape[2], few.shape[1])
    drawn = padded(torch.cat([step, uv.covered(few)], dim=1), half, height // 2, width // 2)
    return resize(drawn, _COARSE, _COARSE)


def warp_field(coarse: Tensor, height: int, width: int) -> tuple[Tensor, Tensor, Tensor]:
    """The face's displacement, from `steps`, carried on smoothly into the scene around it and dying away there.

    Also returns where anything moves, and a ramp that rises from the face's outline inward.
    """
    spread, near = blur(coarse, _COARSE / 27).split([2, 1], dim=1)
    own, depth = blur(coarse, _COARSE / 70).split([2, 1], dim=1)
    within = smoothstep(depth, 0.55, 0.98)
    # A long chin comes near the box's edge, and whatever still moves there would show a seam.
    edge = (_COARSE / 2 - (pixel_centres(_COARSE, _COARSE, coarse.device) - _COARSE / 2).abs()).amin(1, keepdim=True)
    around = spread / near.clamp_min(0.01) * smoothstep(near, 0.03, 0.45) * smoothstep(edge, 0.5, _COARSE / 13)
    fields = torch.cat(
        [torch.lerp(around, own / depth.clamp_min(0.5), within), smoothstep(near, 0.015, 0.03), within], dim=1
    )
    step, moved, within = resize(fields, height, width).split([2, 1, 1], dim=1)
    return step, moved, within


def displaced(rgb: Tensor, step: Tensor, weight: Tensor) -> Tensor:
    """`rgb`, read a `step` away as far as `weight` (B, 1, H, W) says. Only runs of pixels with some weight are read."""
    height, width = rgb.shape[2:]
    rgb = rgb.clone()
    parts = rgb, step, weight, pixel_centres(height, width, rgb.device)
    runs = [part.view(*part.shape[:2], -1, math.gcd(width, _RUN)) for part in parts]
    wanted = runs[2].sum(0).sum(2)[0].nonzero()[:, 0]
    still, step, weight, centres = (
        gather_vertices(part.flatten(0, 1), wanted).unflatten(0, part.shape[:2]) for part in runs
    )
    where = step.add_(centres).mul_(rgb.new_tensor([2 / width, 2 / height]).view(2, 1, 1)).sub_(1)
    # Bicubic in brightness, where the real detail is, and bilinear in colour, which halves the cost.
    moved = grid_sample(rgb, where)
    moved.add_(grid_sample(luma(rgb), where, "bicubic").sub_(luma(moved)))
    runs[0].index_copy_(2, wanted, still.lerp_(moved, weight))
    return rgb
