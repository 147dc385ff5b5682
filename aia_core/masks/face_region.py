"""The face and its margin at a small working size, with the maps that the occlusion masks are found from."""

import functools
from dataclasses import dataclass

import cv2
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from aia_core.geometry.box import Box, bounds
from aia_core.geometry.mesh import face_size
from aia_core.ops.arrays import Bytes, Floats
from aia_core.ops.convert import from_floats
from aia_core.ops.filters import resize
from aia_core.ops.raster import grid_sample, sample
from aia_core.ops.superpixels import Superpixels, superpixels
from aia_core.render import uv

Pixels = NDArray[np.bool_]

CPU = torch.device("cpu")  # The region is small whatever the face's size, and graph cuts run there.
_FACE, _MARGIN = 144, 0.2  # Pixels at most, and face heights.
_OPPONENTS = np.array([[1 / 3, 1 / 3, 1 / 3], [2, -2, 0], [0.75, 0.75, -1.5]], np.float32)
_SPACING, _TEXELS = 6, 96


@dataclass(frozen=True)
class FaceRegion:
    """
    Attributes:
        window: Its place in the plate.
        rgb: (H, W, 3).
        mesh: In its own pixels.
    """

    window: Box
    rgb: Bytes
    mesh: Floats

    @property
    def size(self) -> float:
        return face_size(self.mesh)

    @functools.cached_property
    def colour(self) -> Floats:
        """(H, W, 3): log brightness, red against green, and yellow against blue. Shade moves mainly the first."""
        x, y = self.mesh[:, :2].astype(int).clip(0, np.array(self.rgb.shape[1::-1]) - 1).T
        black = 6 + 0.08 * float(np.quantile(self.rgb[y, x], 0.8))  # Or noise in the shadows would be amplified.
        return cv2.transform(cv2.LUT(self.rgb, np.log(np.arange(256, dtype=np.float32) + black)), _OPPONENTS)

    @functools.cached_property
    def sharpness(self) -> Floats:
        """(H, W): the colour's slope over the usual slope nearby. A shadow or a beard has about 1, an outline 3."""
        across, down = (cv2.Sobel(self.colour, -1, *order, scale=1 / 8) for order in ((1, 0), (0, 1)))
        slope = np.sqrt(cv2.transform(across * across + down * down, np.ones((1, 3))))
        usual = cv2.medianBlur(cv2.convertScaleAbs(slope, alpha=800), 11).astype(np.float32) / 800
        return slope / (usual + 0.008)

    @functools.cached_property
    def superpixels(self) -> Superpixels:
        picture = cv2.convertScaleAbs(self.colour - self.colour.min((0, 1)), alpha=70)
        return superpixels(picture, 0.03 + 1 / (1 + np.square(np.square(self.sharpness / 1.5))), _SPACING)

    @functools.cached_property
    def _where(self) -> tuple[Tensor, Tensor]:
        where, nearest = uv.uv_map(from_floats(self.mesh, CPU)[None], *self.rgb.shape[:2])
        return where, uv.covered(nearest)

    @functools.cached_property
    def inset(self) -> Floats:
        """(H, W): the distance from the mesh's rim, with the UV texture's side as 1. It is 0 off the mesh."""
        return self.drawn(uv.regions(CPU, _TEXELS).inset)[0]

    @functools.cached_property
    def skin(self) -> Floats:
        """(H, W): 1 on what should be bare skin."""
        return self.drawn(uv.regions(CPU, _TEXELS).skin)[0]

    def drawn(self, texture: Tensor) -> Floats:
        """A UV texture (1, C, S, S) on the face, as (C, H, W), and zero off it."""
        where, inside = self._where
        return grid_sample(texture, where).mul_(inside)[0].numpy()

    @functools.cached_property
    def _texels(self) -> tuple[Tensor, Tensor]:
        return uv.texels_on(from_floats(self.mesh, CPU)[None], _TEXELS)

    def unwrapped(self, planes: Floats, size: int) -> Tensor:
        """(H, W, C) as a UV texture (1, C + 1, size, size). The last plane says how squarely each texel is seen."""
        positions, cosine = self._texels
        seen = sample(from_floats(planes, CPU).permute(2, 0, 1)[None], positions)
        return resize(torch.cat([seen, cosine], dim=1), size, size)

    def shrunk(self, mask: Bytes) -> Bytes:
        """A mask over the plate, as one over the region."""
        return cv2.resize(mask[self.window.index], self.rgb.shape[1::-1], interpolation=cv2.INTER_AREA)

    def enlarged(self, mask: Floats, shape: tuple[int, ...]) -> Bytes:
        """A mask in 0..1 over the region, as one in 0..255 over a plate of this height and width."""
        whole = np.zeros(shape, np.uint8)
        whole[self.window.index] = cv2.resize(
            cv2.convertScaleAbs(mask, alpha=255), (self.window.width, self.window.height)
        )
        return whole

    def placed(self, points: Floats) -> Floats:
        """(N, 2) points of the plate, in the region's pixels."""
        return (points - (self.window.x, self.window.y)) * self.rgb.shape[0] / self.window.height


def face_region(rgb: Bytes, mesh: Floats) -> FaceRegion:
    """From a plate (H, W, 3) and the mesh in its pixels."""
    size, (least, greatest) = face_size(mesh), bounds(mesh)
    first = (least - _MARGIN * size).clip(0).astype(int)
    last = np.minimum(greatest + _MARGIN * size, rgb.shape[1::-1]).astype(int)
    window, scale = Box(*first.tolist(), *(last - first).tolist()), min(1.0, _FACE / size)
    small = cv2.resize(
        rgb[first[1] : last[1], first[0] : last[0]], None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA
    )
    return FaceRegion(window, small, window.local(mesh) * scale)
