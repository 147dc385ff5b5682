"""One person in one picture, cut down to the head and shoulders."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
import torch
from torch import Tensor

from aia_core.geometry.box import Box
from aia_core.geometry.landmarks import CHIN, FOREHEAD
from aia_core.geometry.mesh import face_centre, face_size
from aia_core.geometry.pose import Pose, pose_of
from aia_core.ops.arrays import Bytes, Floats
from aia_core.ops.convert import from_bytes, from_floats, to_bytes
from aia_core.ops.filters import resize
from aia_core.ops.raster import pixel_centres
from aia_core.types.portrait import Portrait

_REACH = np.array([[-1.7, -1.5], [1.7, 2.2]])  # From the face's centre, in face heights: room for any hair.
_SMALLEST = 96
_EARS = [234, 454]


def head_box(mesh: Floats, width: int, height: int) -> Box:
    """The part of a picture that a head swap may change."""
    corners = (face_centre(mesh) + _REACH * face_size(mesh)).round().clip(0, (width, height)).astype(int)
    return Box(*corners[0].tolist(), *(corners[1] - corners[0]).tolist())


@dataclass(frozen=True, eq=False)
class HeadCrop:
    """`photo` is a whole picture and `placed` the mesh in it. All else is in the pixels of `rgb`, the working view.

    A photo that is cut down already is viewed `whole`. The face in the view is at most `largest` pixels tall.
    """

    photo: Bytes
    placed: Floats
    device: str = "cpu"
    whole: bool = False
    largest: int = 640

    @cached_property
    def box(self) -> Box:
        height, width = self.photo.shape[:2]
        return Box(0, 0, width, height) if self.whole else head_box(self.placed, width, height)

    @property
    def scale(self) -> float:
        return float(np.clip(face_size(self.placed), _SMALLEST, self.largest)) / face_size(self.placed)

    @cached_property
    def mesh(self) -> Floats:
        return self.box.local(self.placed) * np.float32(self.scale)

    @cached_property
    def pose(self) -> Pose:
        return pose_of(self.mesh)

    @property
    def size(self) -> float:
        return face_size(self.mesh)

    @property
    def shape(self) -> tuple[int, int]:
        return round(self.box.height * self.scale), round(self.box.width * self.scale)

    @cached_property
    def rgb(self) -> Tensor:
        """(1, 3, H, W) in 0..1."""
        return self.view(self.photo)

    def view(self, picture: Bytes) -> Tensor:
        """The working view of any (H, W, C) picture that lines up with the photo."""
        return resize(from_bytes([picture[self._region].transpose(2, 0, 1)], self.device), *self.shape)

    @cached_property
    def bearings(self) -> tuple[Tensor, Tensor]:
        """(1, 1, H, W) each, in face heights: how far right of the neck's axis a pixel is, and how far below the chin.

        The neck leans half as much as the head does.
        """
        down = self.mesh[CHIN, :2] - self.mesh[FOREHEAD, :2]
        down = down / np.linalg.norm(down) + (0, 1)
        down /= np.linalg.norm(down)
        axes = np.array([[down[1], -down[0]], down]) / self.size
        origin = np.array([axes[0] @ skull_centre(self.mesh), axes[1] @ self.mesh[CHIN, :2]])
        centres = pixel_centres(*self.shape, torch.device(self.device))
        places = torch.einsum("ij,bjhw->bihw", from_floats(axes, self.device), centres)
        across, below = (places - from_floats(origin, self.device).view(2, 1, 1)).split(1, dim=1)
        return across, below

    def outline(self, points: Floats) -> Tensor:
        """(1, 1, H, W): 1 inside a polygon (N, 2 or 3)."""
        canvas = np.zeros(self.shape, np.uint8)
        cv2.fillPoly(canvas, [((points[:, :2] - 0.5) * 16).round().astype(np.int32)], 255, cv2.LINE_AA, 4)
        return from_bytes([canvas[None]], self.device)

    def in_photo(self, mesh: Floats) -> Floats:
        return mesh / np.float32(self.scale) + np.array([self.box.x, self.box.y, 0], np.float32)

    def spread(self, view: Tensor) -> Bytes:
        """A working view (1, C, H, W) as (H, W, C) over the whole photo, black around it."""
        whole = np.zeros((*self.photo.shape[:2], view.shape[1]), np.uint8)
        whole[self._region] = self._over_box(view)
        return whole

    @property
    def _region(self) -> tuple[slice, slice]:
        return self.box.shared(self.photo.shape[1], self.photo.shape[0])[0]

    def _over_box(self, view: Tensor) -> Bytes:
        """Enlarged as bytes, because a large photo's box would take gigabytes as floats."""
        height, width = self.box.height, self.box.width
        planes = to_bytes(resize(view, height, width) if self.scale > 1 else view)[0]
        return cv2.resize(cv2.merge(list(planes)), (width, height)).reshape(height, width, -1)

    def pasted(self, rgb: Tensor, matte: Tensor, over: Bytes | None = None) -> tuple[Bytes, Bytes]:
        """A working view laid `over` the photo or its like, and the matte (H, W). Where that is 0, no pixel changes."""
        alpha, result = self.spread(matte)[..., 0], (self.photo if over is None else over).copy()
        share = alpha[self._region] / np.float32(255)
        result[self._region] = cv2.blendLinear(self._over_box(rgb), result[self._region], share, 1 - share)
        return result, alpha


def crop_head(portrait: Portrait, device: str = "cpu") -> HeadCrop:
    return HeadCrop(portrait.photo.read(), portrait.placed, device)


def skull_centre(mesh: Floats) -> Floats:
    """(2,): the point that a head's outline stays around as it turns, a little behind the ears."""
    pose = pose_of(mesh)
    return np.asarray((mesh[_EARS].mean(0) + pose.carry(np.array([0, 0, 0.04])))[:2])
