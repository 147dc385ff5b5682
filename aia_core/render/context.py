"""Draw a UV texture onto real frames, on a mesh that may differ from the real face's. Both embedded engines use it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from aia_core.geometry import landmarks
from aia_core.geometry.box import Box, bounds
from aia_core.ops.arrays import Floats
from aia_core.ops.convert import from_bytes, from_floats, luma, to_bytes
from aia_core.ops.filters import blur, resize, smoothstep
from aia_core.ops.raster import grid_sample, interpolate, sample
from aia_core.ops.spectrum import masked_mean
from aia_core.render import creases, light, uv
from aia_core.render.iris import iris_places, with_irises
from aia_core.render.performance import follow_blinks, usual
from aia_core.render.warp_field import displaced, in_profile, mobility, padded, steps, warp_field
from aia_core.runtime.cache import device_cache
from aia_core.runtime.spill import Spilled
from aia_core.types.appearance import Appearance
from aia_core.types.patch import Patch
from aia_core.types.track import Observation, Track

_RIM = 0.05  # The feather at the face's edge, with the UV texture's side as 1. The watermark's is wider.
_OPAQUE = 0.999
_EYES = [vertex for eye in landmarks.OPENINGS[:2] for edge in eye for vertex in edge]
_LID_DOWN = (0.14, 0.22)  # An eye's height over its width. An open one has about 0.3.


def plates_of(track: Track, frames: Sequence[int]) -> Tensor:
    """(B, 5, H, W) RGB, visibility and skin in 0..1, for one of `track.batches`."""
    return from_bytes([track.observations[frame].plate.read() for frame in frames], track.device)


def non_skin_masks(observations: Sequence[Observation], device: str) -> Tensor:
    return from_bytes([seen.non_skin.read() for seen in observations], device)


def local_meshes(faces: Sequence[Observation | Patch], device: str) -> Tensor:
    """(B, 468, 3), each in its own box's pixels."""
    return from_floats(np.stack([face.box.local(face.mesh) for face in faces]), device)


@dataclass(frozen=True)
class RenderContext:
    """A batch of frames made ready for a new face. Every tensor is (B, C, H, W).

    `under` and `matte` fill the box. The others fill only the `window` in it that holds the meshes, about half.

    Attributes:
        under: The plate, moved to the new shape. It supplies the eyes, the inside of the mouth and the outline.
        where: Each pixel's place in the UV texture.
        light: Skin colour times light, at each pixel.
        lids: Closed eyelids, which keep the plate's shading.
        eye_window, in_iris: The part of `window` that holds the eyes, and each of its pixels' place in an iris.
        uv_light: The light in UV space.
        mobility: (B, 468, 1): the share of its offset by which each vertex has moved.
    """

    frames: Sequence[int]
    observations: Sequence[Observation]
    meshes: Sequence[Floats]
    offsets: Floats
    under: Tensor
    matte: Tensor
    window: Box
    where: Tensor
    light: Tensor
    face: Tensor
    skin: Tensor
    eyes: Tensor
    lids: Tensor
    seams: Tensor
    eye_window: Box
    in_iris: Tensor
    uv_light: Tensor
    mobility: Tensor

    def within(self, image: Tensor) -> Tensor:
        """The window's part of something that fills the box."""
        return image[self.window.index]

    def padded(self, mask: Tensor) -> Tensor:
        """Something that fills the window, with zeros to fill the box."""
        return padded(mask, self.window, *self.under.shape[2:])

    def shade(self, appearances: Sequence[Appearance]) -> list[Patch]:
        """The patches, given the new face's appearance in each frame."""
        seen = torch.cat(
            [grid_sample(one.albedo, at) for one, at in zip(appearances, self.where.split(1), strict=True)]
        )
        albedo = seen[:, :3] / seen[:, 3:]
        new = (albedo * self.light).sub_(light.BLACK)
        beside = (new[..., :-2] + new[..., 2:]).div_(2)
        new[..., 1:-1].lerp_(beside, self.seams[..., 1:-1] * (2 / 3))  # Or they would show steps.
        under = self.within(self.under).clone(memory_format=torch.contiguous_format)
        eyes = self.eye_window.index
        pattern = grid_sample(torch.cat([one.pattern for one in appearances]), self.in_iris)
        iris = torch.cat([one.iris for one in appearances])
        under[eyes] = with_irises(under[eyes].contiguous(), self.eyes[eyes], iris, pattern, self.window.height)
        if self.lids.any():  # The real lid's shading, in the colour of the new face's sockets.
            sockets = masked_mean(albedo, self.lids * self.face + 1e-8).clamp(0.7, 1) * self.light
            shading = ((luma(under) + light.BLACK) / luma(self.light)).clamp(max=1.15)
            under = torch.lerp(under, sockets * shading - light.BLACK, self.lids)
        return self.patches(torch.lerp(under, new, self.face), self.face, grainless_below=1.0)

    def patches(self, rgb: Tensor, face: Tensor, grainless_below: float = 0.0) -> list[Patch]:
        """The patches that show `rgb` in the window."""
        pixels = to_bytes(self.under)
        masks = np.zeros_like(pixels)
        masks[:, :1], inner = to_bytes(self.matte), masks[self.window.index]
        pixels[self.window.index], inner[:, 1:2], inner[:, 2:] = map(to_bytes, (rgb, face, self.skin))
        made = zip(self.frames, self.observations, self.meshes, self.offsets, pixels, masks, strict=True)
        return [
            Patch(frame, seen.box, mesh, Spilled(picture), Spilled(shares), grainless_below, offsets)
            for frame, seen, mesh, offsets, picture, shares in made
        ]


def render_context(
    track: Track, frames: Sequence[int], offsets: Sequence[Floats], *, exact: bool = False, skip_hidden: bool = False
) -> RenderContext:
    """Prepare one of `track.batches`. `offsets`, (468, 3) a frame, change A's shape in head space.

    Unless they are `exact`, they fade out near whatever is in front of the face, which must stay where it is.
    A context with `skip_hidden` is for painting on: it does not move the part of the plate that the new face will hide.
    """
    observations = [track.observations[frame] for frame in frames]
    plates, real = plates_of(track, frames), local_meshes(observations, track.device)
    rgb, visible, _ = plates.split([3, 1, 1], dim=1)
    height, width = rgb.shape[2:]
    moves = [
        seen.pose.carry(np.stack((offset, offset) if exact else follow_blinks(offset, seen, track.shape)))
        for seen, offset in zip(observations, offsets, strict=True)
    ]
    yaws = [seen.pose.angles[0] for seen in observations]
    free = torch.ones_like(real[..., :1]) if exact else mobility(visible, real) * in_profile(yaws, real)
    move, eye_move = from_floats(np.stack(moves, axis=1), track.device) * free
    meshes = [seen.mesh + moved_by for seen, moved_by in zip(observations, move.cpu().numpy(), strict=True)]
    local = np.stack([seen.box.local(mesh) for seen, mesh in zip(observations, meshes, strict=True)])
    window = _window(local.reshape(-1, 3), width, height)
    new = real + move - real.new_tensor([window.x, window.y, 0])
    where, nearest = uv.uv_map(new, window.height, window.width)
    inside = uv.covered(nearest)

    step, moved, depth = warp_field(steps(nearest, new, move, window, height, width), height, width)
    matte = (moved * visible).mul_(255).round_().div_(255)

    face, skin, eyes, sockets = grid_sample(_masks(rgb.device), where).split(1, dim=1)
    open_to_paint, non_skin = matte[window.index], non_skin_masks(observations, track.device)
    lids = _closed_lids(observations, where).mul_(open_to_paint)
    uv_light = light.light_on(plates, real, non_skin, track.markings)
    wrinkles = creases.expression_ratio(*creases.skin_detail(plates, real), usual(track).detail)
    small = resize(uv_light, creases.SIZE, creases.SIZE) * wrinkles, 1 - resize(non_skin, creases.SIZE, creases.SIZE)
    lit, on_skin = grid_sample(torch.cat(small, dim=1), where).split([3, 1], dim=1)
    face = (face * (1 - lids)).mul_(depth[window.index]).mul_(inside).mul_(on_skin).mul_(open_to_paint)
    under = displaced(
        rgb, step, matte - padded(face > _OPAQUE, window, height, width) * matte if skip_hidden else matte
    )
    # The warp field is too smooth for the eyes, whose content must stay under the new lids.
    eye_window = _window(window.local(local[:, _EYES].reshape(-1, 3)), window.width, window.height)
    corners = new - new.new_tensor([eye_window.x, eye_window.y, 0])
    sources = interpolate(
        nearest[eye_window.index], corners, uv.triangles(rgb.device), (real + move - eye_move)[..., :2]
    )
    share = (sockets * open_to_paint * inside)[eye_window.index]
    under[window.index][eye_window.index].lerp_(sample(rgb, sources, "bicubic"), share)
    in_iris = iris_places(
        [seen.box.local(seen.mesh) for seen in observations], [seen.expression for seen in observations], sources
    )

    seams = _seams(where, inside, width)
    masks = face, skin * face * (1 - seams), eyes * open_to_paint, lids, seams, eye_window, in_iris, uv_light, free
    return RenderContext(
        frames, observations, meshes, np.array(offsets, np.float32), under, matte, window, where, lit, *masks
    )


def _window(points: Floats, width: int, height: int) -> Box:
    """Around (N, 3) points and within the box. Its sides are multiples of 8, so that few different ones occur."""
    least, greatest = bounds(points)
    first = np.clip(least // 8 * 8 - 8, 0, (width - 8, height - 8)).astype(int)
    last = np.clip(greatest // 8 * 8 + 16, first + 8, (width, height)).astype(int)
    return Box(*first.tolist(), *(last - first).tolist())


@device_cache()
def _masks(device: torch.device) -> Tensor:
    regions = uv.regions(device)
    face = torch.maximum(regions.face, smoothstep(regions.inset, 0.0, _RIM) * (regions.inset < 2 * _RIM))
    sockets = smoothstep(blur(regions.eyes, 5.0), 0.01, 0.08)
    return torch.cat([face, regions.skin, regions.eyes, sockets], dim=1).contiguous(memory_format=torch.channels_last)


def _closed_lids(observations: Sequence[Observation], where: Tensor) -> Tensor:
    """A photo has no picture of a closed lid, only a crease that would be stretched over it and look open."""
    shut = np.array([_shut(seen) for seen in observations])
    if not shut.any():
        return torch.zeros_like(where[:, :1])
    left, right = from_floats(shut, where.device).T[..., None, None, None]
    return grid_sample(uv.regions(where.device).lids, where) * torch.lerp(left, right, where[:, :1].ceil().clamp_min(0))


def _shut(seen: Observation) -> list[float]:
    """For the left eye and the right: from 0 while it is open, to 1 once the lid is down."""
    head, eyes = seen.pose.to_head(seen.mesh), (landmarks.LEFT_EYE, landmarks.RIGHT_EYE)
    gaps = [(head[low[4], 1] - head[top[4], 1]) / abs(head[top[0], 0] - head[top[-1], 0]) for top, low in eyes]
    shut, yaw = np.interp(gaps, _LID_DOWN, (1, 0)), seen.pose.angles[0]
    # An eye that is turned away is poorly fitted, so it follows the near one.
    return (shut + (shut[int(yaw < 0)] - shut) * np.interp(abs(yaw), (12, 28), (0, 1))).tolist()


def _seams(where: Tensor, inside: Tensor, width: int) -> Tensor:
    """(B, 1, H, W): 1 beside the edges where the nose or a cheek hides other skin, and the UV position jumps."""
    across = where[:, :1]
    jump = (across[..., 2:] - across[..., :-2]).abs_() * inside[..., 2:] * inside[..., :-2]
    return functional.pad(smoothstep(jump * width, 25.0, 50.0), (1, 1))
