"""The `mesh` swapper: B's photos rendered again with B's shape and A's pose, expression and light."""

import functools
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from aia_core.assets import Asset
from aia_core.faces import atlas, clutter, light
from aia_core.faces.mesh import face_size
from aia_core.faces.patch import Patch
from aia_core.faces.portrait import Portrait
from aia_core.faces.pose import pose_of
from aia_core.faces.shape import reshaping
from aia_core.faces.stage import Stage, stage
from aia_core.faces.track import Sighting, Track
from aia_core.identity import Identity
from aia_core.pixels.convert import from_bytes, from_floats
from aia_core.pixels.filters import blur, ramp, resize
from aia_core.pixels.raster import lookup
from aia_core.pixels.spectrum import masked_mean

_CHROMA = 0.85
_POSE_WIDTH = 0.35  # Radians: how quickly a photo loses weight as its pose departs from the frame's.


@dataclass(frozen=True)
class MeshSwapper:
    name: str = "mesh"
    models: tuple[Asset, ...] = ()

    def swap(self, track: Track, identity: Identity, frame: int) -> Patch:
        seen = track.sightings[frame]
        ready = stage(track, [frame], [reshaping(track.shape, identity.shape)])
        albedo, tone = _albedo(identity, seen, track.device)
        return ready.painted(_for_skin(lookup(albedo, ready.where), tone, ready))[0]


@dataclass(frozen=True)
class _Unlit:
    """One photo as atlases: its colour with its own light divided out, the trust in each texel, and its skin's tone."""

    albedo: Tensor
    trust: Tensor
    tone: Tensor


def _albedo(identity: Identity, seen: Sighting, device: str) -> tuple[Tensor, Tensor]:
    """B's whole face, (1, 3, S, S), and skin tone, mostly from the photos whose pose is nearest the frame's."""
    turns = np.array([pose_of(p.mesh).rotation[2] @ seen.pose.rotation[2] for p in identity.portraits])
    shares = from_floats((turns - 1) / _POSE_WIDTH**2, device).softmax(0).view(-1, 1, 1, 1)
    views = [_unlit(portrait, atlas.scale_step(seen.size), device) for portrait in identity.portraits]
    albedos, trusts, tones = (torch.cat([getattr(view, name) for view in views]) for name in vars(views[0]))
    tone = (tones * shares).sum(0, keepdim=True)
    if len(views) == 1:
        return albedos, tone
    weights = (trusts + 1e-3) * shares
    return (albedos * weights).sum(0, keepdim=True) / weights.sum(0, keepdim=True), tone


@functools.lru_cache(maxsize=8)
def _unlit(portrait: Portrait, wanted_size: float, device: str) -> _Unlit:
    plate = from_bytes([np.dstack([portrait.rgb, portrait.inside]).transpose(2, 0, 1)], device)
    mesh, size = from_floats(portrait.mesh, device)[None], atlas.size_for(wanted_size)
    fringe = torch.maximum(*clutter.fringe(clutter.read(clutter.unwrapped(plate, mesh)), tolerance=0.75))
    lit, inset = light.light_on(plate, mesh, fringe), atlas.regions(plate.device, size).inset
    seen, cosine = atlas.unwrap(plate, mesh, size, face_size(portrait.mesh) / wanted_size / 1.1, "bicubic")
    trust = seen[:, 3:].clamp(0, 1) * atlas.trust(mesh, cosine, *plate.shape[2:]) * ramp(inset, 0.02, 0.06)
    # Where a cheek turns away, the mesh lies on the ear or the hair more often than on skin.
    trust *= torch.maximum(ramp(cosine, 0.45, 0.68), ramp(inset, 0.14, 0.2)) * ramp(
        resize(fringe, size, size), 0.4, 0.05
    )
    albedo = atlas.completed((seen[:, :3] + light.BLACK) / resize(lit, size, size), trust)
    # Far from anything that was seen, plain skin is the best guess.
    known = resize(ramp(blur(resize(torch.maximum(trust, trust.flip(3)), 48, 48), 2.5), 0.0, 0.6), size, size)
    return _Unlit(1 + (albedo - 1) * known, trust, lit.log().mean((2, 3), keepdim=True))


def _for_skin(albedo: Tensor, tone: Tensor, ready: Stage) -> Tensor:
    """Fit B's contrasts to A's skin. Shine is far lighter and greyer than dark or tanned skin, but not than pale skin."""
    level = albedo.clamp_min(0.02).log()
    luma = level.mean(1, keepdim=True)
    own = masked_mean(ready.light.log(), ready.skin + 1e-6)
    saturation = (own.std(1, keepdim=True) / tone.std(1, keepdim=True).clamp_min(0.02)).clamp(0.4, 1.0)
    headroom = (-ready.light.amax(1, keepdim=True).log()).clamp_min(0) + 0.12
    luma_fitted = torch.where(luma > 0, headroom * torch.tanh(luma / headroom), luma)
    return torch.exp(luma_fitted + (level - luma) * saturation * _CHROMA)
