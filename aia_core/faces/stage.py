"""Draw an atlas onto real frames, on a mesh that may differ from the real face's. Both embedded engines use it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from aia_core.arrays import Floats
from aia_core.faces import atlas, light
from aia_core.faces.iris import with_irises
from aia_core.faces.patch import Layers, Patch
from aia_core.faces.track import Sighting, Track
from aia_core.pixels.convert import from_bytes, from_floats
from aia_core.pixels.filters import blur, ramp, resize
from aia_core.pixels.raster import interpolate, lookup, pixel_centres, rasterize, sample

_COARSE = 48  # The side of the grid on which smooth fields are worked out.


def plates_of(track: Track, frames: Sequence[int]) -> Tensor:
    """(B, 5, H, W) RGB, visibility and skin in 0..1, for one of `track.batches`."""
    return from_bytes([track.sightings[frame].plate.read() for frame in frames], track.device)


def fringes_of(sightings: Sequence[Sighting], device: str) -> Tensor:
    return from_bytes([seen.fringe.read() for seen in sightings], device)


def local_meshes(faces: Sequence[Sighting | Patch], device: str) -> Tensor:
    """(B, 468, 3), each in its own box's pixels."""
    return from_floats(np.stack([face.box.local(face.mesh) for face in faces]), device)


def correspondence(new: Tensor, real: Tensor, height: int, width: int) -> tuple[Tensor, Tensor, Tensor]:
    """For each pixel under the meshes `new`: its place in the atlas, the step to the same spot on `real`, and 1.

    The results are (B, 2, H, W), (B, 2, H, W) and (B, 1, H, W), and all are zero off the mesh.
    """
    faces = atlas.triangles(new.device)
    nearest = rasterize(new, faces, height, width)
    values = torch.cat([atlas.points(new.device).expand(len(new), -1, -1), (real - new)[..., :2]], dim=2)
    where, step = interpolate(nearest, new, faces, values).split(2, dim=1)
    return where, step, (nearest < len(faces))[:, None].float()


@dataclass(frozen=True)
class Stage:
    """A batch of frames made ready for a new face. Every tensor is (B, C, H, W).

    Attributes:
        under: The plate, moved to the new shape. It supplies the eyes, the inside of the mouth and the outline.
        where: Each pixel's place in the atlas.
        light: Skin colour times light, at each pixel.
    """

    frames: Sequence[int]
    sightings: Sequence[Sighting]
    meshes: Sequence[Floats]
    under: Tensor
    where: Tensor
    light: Tensor
    matte: Tensor
    face: Tensor
    skin: Tensor
    eyes: Tensor

    def painted(self, albedo: Tensor, iris: Tensor) -> list[Patch]:
        """The patches, given the new face's colour relative to the light, (B, 3, H, W), and its `iris_colour`."""
        rgb = torch.lerp(with_irises(self.under, self.eyes, iris), albedo * self.light - light.BLACK, self.face)
        stored = Layers(rgb, self.matte, self.face, self.skin).stored()
        made = zip(self.frames, self.sightings, self.meshes, stored, strict=True)
        return [Patch(frame, seen.box, mesh, planes, grainless_below=1.0) for frame, seen, mesh, planes in made]


def stage(track: Track, frames: Sequence[int], offsets: Sequence[Floats], *, exact: bool = False) -> Stage:
    """Prepare one of `track.batches`. `offsets`, (468, 3) a frame, change A's shape in head space.

    Unless they are `exact`, they fade out near whatever is in front of the face, which must stay where it is.
    """
    sightings = [track.sightings[frame] for frame in frames]
    plates, real = plates_of(track, frames), local_meshes(sightings, track.device)
    rgb, visible, _ = plates.split([3, 1, 1], dim=1)
    height, width = rgb.shape[2:]
    moves = [seen.pose.carry(offset) for seen, offset in zip(sightings, offsets, strict=True)]
    move = from_floats(np.stack(moves), track.device)
    if not exact:
        free = ramp(blur(resize(visible, _COARSE, _COARSE), 2.0), 0.5, 1.0)
        at = real[..., :2] / real.new_tensor([width, height]) * 2 - 1
        move = move * lookup(free, at.mT[..., None])[:, 0]
    where, step, inside = correspondence(real + move, real, height, width)

    # Around the face, the scene gives way to the new outline, less and less with distance.
    coarse = resize(torch.cat([step, inside], dim=1), _COARSE, _COARSE)
    spread, near = blur(coarse, 1.8).split([2, 1], dim=1)
    reach = ramp(near, 0.03, 0.45)
    fields = torch.cat([spread / near.clamp_min(0.01) * reach, ramp(near, 0.015, 0.03), blur(coarse[:, 2:], 0.8)], 1)
    around, moved, depth = resize(fields, height, width).split([2, 1, 1], dim=1)
    step = torch.lerp(around, step, inside)
    matte = (moved * visible * 255).round_().div_(255)
    under = torch.lerp(rgb, sample(rgb, pixel_centres(height, width, rgb.device) + step, "bicubic"), matte)

    masks = atlas.regions(rgb.device)
    face, skin, eyes = lookup(torch.cat([masks.face, masks.skin, masks.eyes], dim=1), where).split(1, dim=1)
    fringe = fringes_of(sightings, track.device)
    small = light.light_on(plates, real, fringe, track.markings), 1 - resize(fringe, light.SIZE, light.SIZE)
    lit, on_skin = lookup(torch.cat(small, dim=1), where).split([3, 1], dim=1)
    face = face * ramp(depth, 0.55, 0.98) * inside * on_skin * matte
    meshes = [seen.mesh + moved_by for seen, moved_by in zip(sightings, move.cpu().numpy(), strict=True)]
    return Stage(frames, sightings, meshes, under, where, lit, matte, face, skin * face, eyes * matte)
