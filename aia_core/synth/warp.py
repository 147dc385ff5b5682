"""The `warp` synthesizer: it carries the anchors' appearance along the mesh and relights it."""

import functools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from aia_core.arrays import Floats
from aia_core.assets import Asset
from aia_core.faces import atlas, light
from aia_core.faces.iris import iris_colour
from aia_core.faces.patch import Patch, layers_of
from aia_core.faces.stage import local_meshes, stage
from aia_core.faces.track import Track
from aia_core.pixels.filters import ramp
from aia_core.pixels.raster import lookup
from aia_core.synth.between import offsets_of, shares


@dataclass(frozen=True)
class WarpSynthesizer:
    name: str = "warp"
    models: tuple[Asset, ...] = ()

    def synthesize(self, track: Track, anchors: Mapping[int, Patch], frames: Sequence[int]) -> Iterator[Patch]:
        order = sorted(anchors)
        offsets = {frame: offsets_of(track, patch) for frame, patch in anchors.items()}

        @functools.lru_cache(maxsize=4)
        def appearance(anchor: int, scale: float) -> tuple[Tensor, Tensor]:
            return _appearance(track, anchors[anchor], offsets[anchor], scale)

        for batch in track.batches(frames):
            mixes = [shares(order, frame) for frame in batch]
            ready = stage(track, batch, [np.sum([offsets[a] * w for a, w in mix.items()], 0) for mix in mixes])
            albedos, irises = [], []
            for frame, mix, where in zip(batch, mixes, ready.where.split(1), strict=True):
                scale = atlas.scale_step(track.sightings[frame].size)
                total = torch.stack([lookup(appearance(a, scale)[0], where) * w for a, w in mix.items()]).sum(0)
                albedos.append(total[:, :3] / total[:, 3:])
                irises.append(torch.stack([appearance(a, scale)[1] * w for a, w in mix.items()]).sum(0))
            yield from ready.painted(torch.cat(albedos), torch.cat(irises))


def _appearance(track: Track, anchor: Patch, offsets: Floats, wanted_size: float) -> tuple[Tensor, Tensor]:
    """An atlas (1, 4, S, S) of the anchor's unlit face times the trust in it, then that trust; and its iris."""
    layers, there = layers_of([anchor], track.device), stage(track, [anchor.frame], [offsets], exact=True)
    # Take the real face back out of the feathered rim, or it would be carried along and blended in twice.
    alone = (layers.rgb - there.under * (1 - layers.face)) / layers.face.clamp_min(0.1)
    solid = ramp(layers.face, 0.1, 0.3)
    unlit = torch.cat([(alone + light.BLACK) / there.light * solid, solid], dim=1)
    mesh, shrink = local_meshes([anchor], track.device), track.sightings[anchor.frame].size / wanted_size
    seen, cosine = atlas.unwrap(unlit, mesh, atlas.size_for(wanted_size), shrink, "bicubic")
    weight = ramp(seen[:, 3:], 0.3, 0.9) * atlas.trust(mesh, cosine, *unlit.shape[2:])
    albedo = atlas.completed(seen[:, :3] / seen[:, 3:].clamp_min(0.3), weight)
    trust = weight + 0.3 * weight.flip(3) + 0.03
    return torch.cat([albedo * trust, trust], dim=1), iris_colour(layers.rgb, there.under, there.eyes)
