"""The `mesh` swapper: B's photos rendered again with B's shape and A's pose, expression and light."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from aia_core.geometry.mesh import face_size
from aia_core.geometry.pose import pose_of
from aia_core.geometry.shape import shape_offsets
from aia_core.masks import occlusion
from aia_core.ops.convert import from_bytes, from_floats
from aia_core.ops.filters import blur, resize, smoothstep, weighted_blur
from aia_core.ops.raster import grid_sample, pixel_centres
from aia_core.ops.spectrum import masked_mean
from aia_core.render import light, uv
from aia_core.render.context import RenderContext, render_context
from aia_core.render.iris import iris_in_photo
from aia_core.runtime.assets import Asset
from aia_core.runtime.executor import parallel_map
from aia_core.runtime.memo import Memo
from aia_core.types.engines import Swapper
from aia_core.types.identity import Identity
from aia_core.types.patch import Patch
from aia_core.types.portrait import Portrait
from aia_core.types.track import Observation, Track

_LIPS = (1.02, 0.86, 0.93)  # The palest that lips are drawn, relative to the skin, in R, G and B.
_POSE_WIDTH = 0.35  # Radians: how quickly a photo loses weight as its pose departs from the frame's.


@dataclass(frozen=True)
class MeshSwapper(Swapper):
    name: str = "mesh"
    models: tuple[Asset, ...] = ()
    batched: bool = True

    def swap(self, track: Track, identity: Identity, frame: int) -> Patch:
        (patch,) = self.swap_all(track, identity, [frame])
        return patch

    def swap_all(self, track: Track, identity: Identity, frames: Sequence[int]) -> Iterator[Patch]:
        return parallel_map(functools.partial(_swapped, track, identity), frames, track.device)


def _swapped(track: Track, identity: Identity, frame: int) -> Patch:
    context = render_context(track, [frame], [shape_offsets(track.shape, identity.shape)], skip_hidden=True)
    face = _combined(identity, track.observations[frame], track.device)
    return context.shade(*_for_skin(face, context))[0]


@dataclass(frozen=True)
class _Albedo:
    """One photo in UV space: its colour without its own light, the trust in each texel, and its skin's tone."""

    albedo: Tensor
    trust: Tensor
    tone: Tensor
    iris: Tensor


_albedos: Memo[_Albedo] = Memo(8)


def _combined(identity: Identity, seen: Observation, device: str) -> _Albedo:
    """B's face, mostly from the photos whose pose is nearest the frame's."""
    detail = uv.scale_step(seen.size), device
    views = _albedos.get([([one], detail, functools.partial(_albedo, one, *detail)) for one in identity.portraits])
    if len(views) == 1:
        return views[0]
    turns = np.array([pose_of(p.mesh).rotation[2] @ seen.pose.rotation[2] for p in identity.portraits])
    shares = from_floats((turns - 1) / _POSE_WIDTH**2, device).softmax(0).view(-1, 1, 1, 1)
    albedos, trusts, tones, irises = (torch.cat([getattr(view, name) for view in views]) for name in vars(views[0]))
    weights = (trusts + 1e-3) * shares
    summed = (
        part.sum(0, keepdim=True) for part in (albedos * weights, weights, tones * shares, irises * shares[..., 0])
    )
    albedo, trust, tone, iris = summed
    return _Albedo(albedo / trust, trust, tone, iris)


def _albedo(portrait: Portrait, wanted_size: float, device: str) -> _Albedo:
    plate = from_bytes([np.dstack([portrait.rgb, portrait.inside]).transpose(2, 0, 1)], device)
    mesh, size = from_floats(portrait.mesh, device)[None], uv.size_for(wanted_size)
    non_skin = torch.maximum(
        *occlusion.non_skin(occlusion.skin_residual(occlusion.unwrapped(plate, mesh)), tolerance=0.65)
    )
    lit, masks = light.light_on(plate, mesh, non_skin), uv.regions(plate.device, size)
    seen, cosine = uv.unwrap(plate, mesh, size, face_size(portrait.mesh) / wanted_size / 1.1, "bicubic")
    trust = (
        seen[:, 3:].clamp(0, 1) * uv.visibility(mesh, cosine, *plate.shape[2:]) * smoothstep(masks.inset, 0.03, 0.075)
    )
    # Where a cheek turns away, the mesh lies on the ear or the hair more often than on skin.
    trust *= torch.maximum(smoothstep(cosine, 0.45, 0.68), smoothstep(masks.inset, 0.14, 0.2)) * smoothstep(
        resize(non_skin, size, size), 0.4, 0.05
    )
    lit = resize(lit, size, size)
    albedo = (seen[:, :3] + light.BLACK) / lit
    trust *= resize(1 - occlusion.strands(resize(albedo, 2 * occlusion.SIZE, 2 * occlusion.SIZE)), size, size)
    albedo = _with_lips(_evened(uv.inpaint_symmetric(albedo, trust)), masks.lips)
    # Far from anything that was seen, plain skin is the best guess.
    known = resize(smoothstep(blur(resize(torch.maximum(trust, trust.flip(3)), 48, 48), 2.5), 0.0, 0.6), size, size)
    iris = iris_in_photo(seen[:, :3], masks.eyes)
    return _Albedo(1 + (albedo - 1) * known, trust, masked_mean(lit.log(), masks.skin), iris)


def _evened(albedo: Tensor) -> Tensor:
    """Without broad shade on the outer cheeks. A photo sees them edge-on; a turned head would show a smudge."""
    x, y = (pixel_centres(48, 48, albedo.device) / 24 - 1).split(1, dim=1)
    cheeks = smoothstep(x.abs(), 0.3, 0.55) * smoothstep(y, -0.25, -0.05) * smoothstep(y, 0.55, 0.25)
    shade = weighted_blur(resize(albedo, 48, 48), uv.regions(albedo.device, 48).skin + 1e-4, 1.3)
    return albedo / resize(1 + (shade - 1) * cheeks, *albedo.shape[2:])


def _with_lips(albedo: Tensor, lips: Tensor) -> Tensor:
    """Lips that are lighter than the skin around them, as on a dark or shiny face, would vanish on other skin."""
    mean = masked_mean(albedo, lips)
    return albedo * torch.lerp(torch.ones_like(mean), (mean.new_tensor(_LIPS).view(3, 1, 1) / mean).clamp(max=1), lips)


def _for_skin(face: _Albedo, context: RenderContext) -> tuple[Tensor, Tensor]:
    """Fit B's contrasts to A's skin. Shine stands out far more from dark or tanned skin than from pale skin."""
    level = grid_sample(face.albedo, context.where).clamp_min(0.02).log()
    luma = level.mean(1, keepdim=True)
    own = masked_mean(context.light.log(), context.skin + 1e-6).std(1, keepdim=True)
    in_colour = smoothstep(own, 0.01, 0.06)  # A black-and-white clip stays so.
    saturation = (own / face.tone.std(1, keepdim=True).clamp_min(0.02)).clamp(0.5, 1.0) * in_colour
    iris = face.iris.clone()
    iris[:, :3] = torch.lerp(iris[:, :3].mean(1, keepdim=True), iris[:, :3], in_colour[0])
    headroom = (-context.light.amax(1, keepdim=True).log()).clamp_min(0) + 0.18
    luma_fitted = torch.where(luma > 0, headroom * torch.tanh(luma / headroom), luma)
    return torch.exp(luma_fitted + (level - luma) * saturation), iris


def build(device: str) -> MeshSwapper:
    return MeshSwapper()
