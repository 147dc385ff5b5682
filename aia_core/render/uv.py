"""The UV texture: a face unrolled into a square, where the same texel is the same spot of skin in every frame."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from aia_core.geometry import landmarks, topology
from aia_core.ops.convert import from_floats
from aia_core.ops.distance import distance_to_zero
from aia_core.ops.filters import fill, reduced, resize, smoothstep
from aia_core.ops.raster import gather_vertices, grid_sample, interpolate, pixel_centres, rasterize, sample
from aia_core.runtime.cache import device_cache

_MASK_SIZE = 384
_DRAWN = 256  # The side at which a mesh is drawn to see what it hides of itself.
_EYE, _MOUTH, _RIM = 0.013, 0.014, 0.08  # Feathers, with the UV texture's side as 1.


@device_cache()
def triangles(device: torch.device) -> Tensor:
    return torch.tensor(topology.triangles(), device=device)


@device_cache()
def points(device: torch.device) -> Tensor:
    """(1, 468, 2): each vertex's place in the UV texture, in -1..1."""
    return from_floats(topology.uv_coordinates(), device)[None]


@device_cache(maxsize=8)
def _drawn(size: int, device: torch.device) -> tuple[Tensor, Tensor]:
    vertices = functional.pad((points(device) + 1) * size / 2, (0, 1))
    return rasterize(vertices, triangles(device), size, size), vertices


def vertex_texture(values: Tensor, size: int) -> Tensor:
    """Per-vertex values (B, 468, C) as a UV texture (B, C, size, size), zero off the face."""
    nearest, vertices = _drawn(size, values.device)
    batch = len(values)
    return interpolate(nearest.expand(batch, -1, -1), vertices.expand(batch, -1, -1), triangles(values.device), values)


def uv_map(meshes: Tensor, height: int, width: int) -> tuple[Tensor, Tensor]:
    """(B, 2, H, W): each pixel's place in the UV texture, which is zero off the mesh. And what `rasterize` drew."""
    faces = triangles(meshes.device)
    nearest = rasterize(meshes, faces, height, width)
    return interpolate(nearest, meshes, faces, points(meshes.device).expand(len(meshes), -1, -1)), nearest


def covered(nearest: Tensor) -> Tensor:
    """(B, 1, H, W): 1 where `rasterize` drew the mesh."""
    return (nearest < len(topology.triangles()))[:, None].float()


def view_cosine(meshes: Tensor) -> Tensor:
    """(B, 468, 1): the cosine between each vertex's normal and the line to the camera."""
    return vertex_normals(meshes)[..., 2:]


def vertex_normals(meshes: Tensor) -> Tensor:
    """(B, 468, 3) unit vectors, each the area-weighted mean over the vertex's triangles."""
    faces = triangles(meshes.device)
    a, b, c = gather_vertices(meshes, faces).unbind(2)
    normals = gather_vertices(
        functional.pad(torch.linalg.cross(b - a, c - a), (0, 0, 0, 1)), _fans(meshes.device).T
    ).sum(1)
    return functional.normalize(normals, dim=2)


@device_cache()
def _fans(device: torch.device) -> Tensor:
    """(468, N): the triangles around each vertex, padded with the number after the last triangle's."""
    faces = topology.triangles()
    fans = [torch.tensor(np.flatnonzero((faces == vertex).any(1))) for vertex in range(landmarks.COUNT)]
    return torch.nn.utils.rnn.pad_sequence(fans, batch_first=True, padding_value=len(faces)).to(device)


def unwrap(
    image: Tensor, meshes: Tensor, size: int, shrink: float = 1.0, mode: str = "bilinear"
) -> tuple[Tensor, Tensor]:
    """The faces in `image` (B, C, H, W) as UV textures, and (B, 1, size, size) how squarely each texel was seen."""
    positions, cosine = texels_on(meshes, size)
    return read_at(image, positions, shrink, mode), cosine


def unwrap_coarse(plates: Tensor, meshes: Tensor, size: int) -> tuple[Tensor, Tensor]:
    """`unwrap`, for a small UV texture of the light and colour in whole plates."""
    height, width = plates.shape[2:]
    shrink = max(height / (1.5 * size), 1)
    small = reduced(plates, round(height / shrink), round(width / shrink))
    positions, cosine = texels_on(meshes, size)
    return grid_sample(small, positions * positions.new_tensor([2 / width, 2 / height]).view(2, 1, 1) - 1), cosine


def texels_on(meshes: Tensor, size: int) -> tuple[Tensor, Tensor]:
    """(B, 2, size, size): where each texel lies in the picture. And (B, 1, size, size), how squarely it is seen."""
    drawn = vertex_texture(torch.cat([meshes[..., :2], view_cosine(meshes)], dim=2), size)
    return drawn[:, :2], drawn[:, 2:]


def read_at(image: Tensor, positions: Tensor, shrink: float, mode: str = "bilinear") -> Tensor:
    """The image is first made `shrink` times smaller, so that detail too fine for its use does not alias."""
    height, width = image.shape[2:]
    if shrink > 1.05:
        image = resize(image, round(height / shrink), round(width / shrink))
        positions = positions * positions.new_tensor([image.shape[3] / width, image.shape[2] / height]).view(2, 1, 1)
    return sample(image, positions, mode)


def _unhidden(meshes: Tensor, height: int, width: int, size: int) -> Tensor:
    """(B, 1, size, size): 0 for texels that lie behind another part of the face, as a cheek does behind the nose."""
    meshes = meshes * _DRAWN / meshes.new_tensor([width, height, height])
    found = sample(uv_map(meshes, _DRAWN, _DRAWN)[0], vertex_texture(meshes[..., :2], _DRAWN), "nearest")
    error = (
        (found - (pixel_centres(_DRAWN, _DRAWN, meshes.device) * 2 / _DRAWN - 1)).square().sum(1, keepdim=True).sqrt()
    )
    return resize(smoothstep(resize(error, 48, 48), 0.12, 0.05), size, size)


def inpaint_symmetric(texture: Tensor, weight: Tensor) -> Tensor:
    """A whole UV texture from the part with weight: the other side of the face fills in, and then the neighbourhood."""
    borrowed = weight.flip(3) * (1 - weight) ** 2
    total = weight + borrowed
    mixed = texture.flip(3).lerp_(texture, weight / total.clamp_min(1e-6))
    return fill(mixed, (total * 3).clamp(max=1))


@dataclass(frozen=True)
class Regions:
    """Soft masks, each (1, 1, size, size).

    Attributes:
        face: What a swap paints: all but a feathered rim and the insides of the eyes and mouth.
        skin: Bare skin, without brows, lids, nostrils and lips.
        inset: The distance from the rim, with the UV texture's side as 1.
        eyes: The insides of the eyes.
        lids: The upper eyelids.
        lips: The lips, without the inside of the mouth.
    """

    face: Tensor
    skin: Tensor
    inset: Tensor
    eyes: Tensor
    lids: Tensor
    lips: Tensor


@device_cache(maxsize=8)
def regions(device: torch.device, size: int = _MASK_SIZE) -> Regions:
    def distance(outlines: Sequence[Sequence[int]], outward: bool = True) -> Tensor:
        canvas = np.full((_MASK_SIZE, _MASK_SIZE), outward, np.uint8)
        for outline in outlines:
            corners = (topology.uv_coordinates()[list(outline)] + 1) * _MASK_SIZE / 2 - 0.5
            cv2.fillPoly(canvas, [(corners * 16).round().astype(np.int32)], int(not outward), shift=4)
        away = from_floats(distance_to_zero(canvas), device)[None, None]
        return resize(torch.minimum(away, away.flip(3)) / _MASK_SIZE, size, size)

    eye, _, mouth = ((*upper, *lower[::-1]) for upper, lower in landmarks.OPENINGS)
    inset = distance([landmarks.OVAL], outward=False)
    features = distance([landmarks.LEFT_BROW, landmarks.LEFT_LIDS, landmarks.NOSTRILS, landmarks.LIPS])
    face = (
        smoothstep(inset, 0.005, _RIM)
        * smoothstep(distance([eye]), 0.0, _EYE)
        * smoothstep(distance([mouth]), 0.0, _MOUTH)
    )
    skin = smoothstep(inset, 0.02, 0.06) * smoothstep(features, 0.005, 0.03)
    eyes = smoothstep(distance([eye, topology.mirror()[list(eye)].tolist()], outward=False), 0.002, 0.012)
    lids = smoothstep(distance([landmarks.LEFT_UPPER_LID]), 0.022, 0.002)
    return Regions(
        face, skin, inset, eyes, lids, face * smoothstep(distance([landmarks.LIPS], outward=False), 0.0, 0.012)
    )


def scale_step(face: float) -> float:
    """A face's height, rounded up to one of a few steps, so that a UV texture can serve many frames."""
    return float(2 ** (math.ceil(3 * math.log2(face)) / 3))


def size_for(face: float) -> int:
    """A UV texture side with about two texels to each pixel of a face this tall, so that resampling costs no detail."""
    return min(64 * math.ceil(face * 1.7 / 64), 2048)


def visibility(meshes: Tensor, cosine: Tensor, height: int, width: int) -> Tensor:
    """(B, 1, S, S): 1 for texels that an unwrapped picture saw well, and 0 for those edge-on or hidden."""
    return smoothstep(cosine, 0.08, 0.4) * _unhidden(meshes, height, width, cosine.shape[2])
