"""Equation 3: B's shape with the target's pose and expression, and its normal map in a body map."""

import numpy as np
import torch
from torch import Tensor

from aia_core.geometry.pose import pose_of
from aia_core.geometry.shape import shape_of, shape_offsets
from aia_core.head.crop import HeadCrop
from aia_core.head.parts import Parts
from aia_core.ops.arrays import Floats
from aia_core.ops.convert import from_floats
from aia_core.ops.raster import interpolate, rasterize
from aia_core.render import uv

_TORSO, _NECK = (0.08, 0.31, 0.76), (0.98, 0.86, 0.14)


def reposed(head: Floats, body: Floats) -> Floats:
    """Equation 3. The mesh with the shape of `head`, and the place, pose and expression of `body`."""
    return (body + pose_of(body).carry(shape_offsets(shape_of([body]), shape_of([head])))).astype(np.float32)


def turn_between(first: Floats, second: Floats) -> float:
    """Degrees between the directions in which two meshes face. Roll is left out: a picture can be rolled."""
    return float(np.degrees(np.arccos(np.clip(pose_of(first).rotation[2] @ pose_of(second).rotation[2], -1, 1))))


def drawn(mesh: Floats, values: Tensor, height: int, width: int) -> tuple[Tensor, Tensor]:
    """Per-vertex `values` (468, C) over a mesh as (1, C, H, W), and (1, 1, H, W) where the mesh is."""
    vertices, faces = from_floats(mesh, values.device)[None], uv.triangles(values.device)
    nearest = rasterize(vertices, faces, height, width)
    return interpolate(nearest, vertices, faces, values[None]), uv.covered(nearest)


def body_map(parts: Parts) -> Tensor:
    """(1, 3, H, W): the body's outline and its neck in flat colours. The old head is left out, hair and all."""
    torso, neck = (parts.neck.new_tensor(colour).view(1, 3, 1, 1) for colour in (_TORSO, _NECK))
    return torch.lerp(torso, neck, parts.neck) * (parts.person - parts.head).clamp(0, 1)


def normal_map(head_crop: HeadCrop, mesh: Floats, body: Tensor) -> Tensor:
    """I_normal, (1, 3, H, W): the mesh over a body map. Red points right, green up, and blue at the camera."""
    (normals,) = uv.vertex_normals(from_floats(mesh, body.device)[None])
    normals, inside = drawn(mesh, normals * normals.new_tensor([-1, 1, 1]), *head_crop.shape)
    unit = normals * normals.square().sum(1, keepdim=True).clamp_min(1e-24).rsqrt()  # `normalize` is slow on planes.
    return torch.lerp(body, unit / 2 + 0.5, inside)
