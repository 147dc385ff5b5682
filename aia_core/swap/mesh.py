"""The `mesh` swapper: B's photos rendered again with B's shape and A's pose, expression and light."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from aia_core.assets import Asset
from aia_core.faces import atlas, light
from aia_core.faces.mesh import face_size
from aia_core.faces.patch import Patch
from aia_core.faces.portrait import Portrait
from aia_core.faces.pose import pose_of
from aia_core.faces.shape import reshaping
from aia_core.faces.stage import stage
from aia_core.faces.track import Sighting, Track
from aia_core.identity import Identity
from aia_core.pixels.convert import from_bytes, from_floats
from aia_core.pixels.filters import ramp
from aia_core.pixels.raster import lookup

_POSE_WIDTH = 0.35  # Radians: how quickly a photo loses weight as its pose departs from the frame's.


@dataclass(frozen=True)
class MeshSwapper:
    name: str = "mesh"
    models: tuple[Asset, ...] = ()

    def swap(self, track: Track, identity: Identity, frame: int) -> Patch:
        seen = track.sightings[frame]
        ready = stage(track, [frame], [reshaping(track.shape, identity.shape)])
        return ready.painted(lookup(_albedo(identity, seen, track.device), ready.where))[0]


def _albedo(identity: Identity, seen: Sighting, device: str) -> Tensor:
    """(1, 3, S, S): B's face without its light, mostly from the photos whose pose is nearest the frame's."""
    turns = np.array([pose_of(p.mesh).rotation[2] @ seen.pose.rotation[2] for p in identity.portraits])
    shares = np.exp((turns - turns.max()) / _POSE_WIDTH**2)
    views = [_unlit(portrait, seen.size, device) for portrait in identity.portraits]
    weights = torch.cat([weight * float(share) for (_, weight), share in zip(views, shares, strict=True)])
    total = (torch.cat([texture for texture, _ in views]) * weights).sum(0, keepdim=True)
    best = torch.cat([weight for _, weight in views]).amax(0, keepdim=True)
    return atlas.completed(total / weights.sum(0, keepdim=True).clamp_min(1e-12), best)


def _unlit(portrait: Portrait, wanted_size: float, device: str) -> tuple[Tensor, Tensor]:
    """One photo's atlas with its own light divided out, and the trust in each texel."""
    plate = from_bytes([np.dstack([portrait.rgb, portrait.inside]).transpose(2, 0, 1)], device)
    mesh, size = from_floats(portrait.mesh, device)[None], atlas.size_for(wanted_size)
    seen, cosine = atlas.unwrap(plate, mesh, size, face_size(portrait.mesh) / wanted_size / 1.2, "bicubic")
    lit = torch.nn.functional.interpolate(light.light_on(plate, mesh), size, mode="bilinear")
    weight = seen[:, 3:].clamp(0, 1) * atlas.trust(mesh, cosine, *plate.shape[2:])
    return (seen[:, :3] + light.BLACK) / lit, weight * ramp(atlas.regions(plate.device, size).inset, 0.015, 0.05)
