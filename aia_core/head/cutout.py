"""A head cut from its picture, and moved onto another mesh."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from aia_core.geometry import topology
from aia_core.geometry.mesh import face_size
from aia_core.geometry.pose import pose_of
from aia_core.head.crop import HeadCrop, skull_centre
from aia_core.head.geometry import drawn, turn_between
from aia_core.head.matting import distance_to, soft, unmixed
from aia_core.head.parts import Parts
from aia_core.ops.arrays import Floats
from aia_core.ops.convert import from_floats
from aia_core.ops.filters import fill, resize, smoothstep
from aia_core.ops.raster import pixel_centres, sample

_WORTH_MIRRORING = 15.0  # Degrees saved. A mirror also moves the parting, so it must be worth it.
_MARGIN = 0.4  # Face heights of hair that may be made up beyond the picture's edge.


@dataclass(frozen=True)
class Cutout:
    """`layers` is (1, 5, H, W): RGB, the head's alpha and the neck's. `mesh` is in its pixels.

    A head that was lit for another frame of the same shot has three more: that frame's real RGB.
    """

    layers: Tensor
    mesh: Floats

    def facing(self, mesh: Floats) -> "Cutout":
        """Mirrored, if it then looks much more nearly the way that `mesh` does."""
        mirrored = (self.mesh * (-1, 1, 1) + (self.layers.shape[3], 0, 0))[topology.mirror()]
        if turn_between(mirrored, mesh) > turn_between(self.mesh, mesh) - _WORTH_MIRRORING:
            return self
        return replace(self, layers=self.layers.flip(3), mesh=mirrored)

    def moved(self, mesh: Floats, height: int, width: int) -> Tensor:
        """The layers with the face on `mesh`. The hair goes with the skull, and gives way near the face."""
        own, new, device = pose_of(self.mesh), pose_of(mesh), self.layers.device
        turn = np.radians(own.angles[2] - new.angles[2])
        matrix = np.array([[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]]) * own.scale / new.scale
        shift = skull_centre(self.mesh) - skull_centre(mesh) @ matrix
        rigid = torch.einsum("bihw,ij->bjhw", pixel_centres(height, width, device), from_floats(matrix, device))
        step, inside = drawn(mesh, from_floats(self.mesh[:, :2] - mesh[:, :2] @ matrix - shift, device), height, width)
        away = distance_to(inside) / face_size(mesh)
        around = soft(fill(step, inside), 0.03 * face_size(mesh)) * smoothstep(away, 0.7, -0.05)
        places = (
            rigid + from_floats(shift, device).view(2, 1, 1) + torch.lerp(around, step, smoothstep(away, 0.0, -0.05))
        )
        layers = self.layers
        if (shrink := new.scale / own.scale) < 0.8:  # Average first, or the hair would alias.
            layers = resize(layers, *(round(side * shrink * 1.2) for side in layers.shape[2:]))
            places = places * (from_floats(np.divide(layers.shape, self.layers.shape)[:1:-1].copy(), device)).view(
                2, 1, 1
            )
        return sample(layers, places, "bicubic").clamp(0, 1)


def cut_out(head_crop: HeadCrop, parts: Parts) -> Cutout:
    margin = min(round(_MARGIN * head_crop.size), min(head_crop.shape) - 1)
    solid = torch.maximum(parts.head, parts.neck)
    rgb = torch.lerp(unmixed(head_crop.rgb, parts.person), head_crop.rgb, smoothstep(parts.person, 0.95, 1.0))
    rgb = functional.pad(fill(rgb, smoothstep(solid, 0.0, 0.1)), [margin] * 4, "reflect")
    # Beside the jaw, a spur is a scrap of neck or scene. Higher up it is a curl, and stays.
    rounded = parts.head * smoothstep(soft(parts.head, 0.025 * head_crop.size), 0.42, 0.58)
    head = torch.lerp(
        parts.head, torch.maximum(rounded, parts.head * parts.face), smoothstep(head_crop.bearings[1], -0.55, -0.45)
    )
    for turns, radius in enumerate((0.4, 0.9, 0.12, 0.9)):  # The top, a side, the ends of the hair, the other side.
        head = _capped(head.rot90(turns, (2, 3)), margin, radius * head_crop.size).rot90(-turns, (2, 3))
    # The neck fades before the picture's edge can show as a line.
    neck = functional.pad(parts.neck, [margin] * 4)
    rows = torch.arange(neck.shape[2], device=neck.device)[:, None] - margin
    neck = neck * smoothstep((head_crop.shape[0] - rows) / head_crop.size, 0.0, 0.1)
    return Cutout(torch.cat([rgb, head, neck], dim=1), head_crop.mesh + np.array([margin, margin, 0], np.float32))


def _capped(alpha: Tensor, margin: int, radius: float) -> Tensor:
    """With `margin` more rows on top, where hair that the picture's edge cut off is closed with an arc."""
    edge = (alpha[0, 0, 0] > 0.5).byte().cpu().numpy()
    heights = np.zeros(len(edge), np.float32)
    _, _, runs, _ = cv2.connectedComponentsWithStats(edge[None])
    for first, _, length, *_ in runs[1:]:
        along = np.arange(length) + 0.5
        heights[first : first + length] = 0.9 * margin * np.tanh(along * (length - along) / (2 * radius * 0.9 * margin))
    reach = from_floats(heights, alpha.device)
    above = torch.arange(margin, 0, -1, device=alpha.device)[:, None]
    cap = smoothstep((reach - above) / (2 + 0.3 * reach), 0.0, 1.0) * alpha[:, :, :1]
    return torch.cat([cap, alpha], dim=2)
