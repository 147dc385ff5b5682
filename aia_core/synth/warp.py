"""The `warp` synthesizer: it carries the anchors' appearance along the mesh and relights it."""

import bisect
import functools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from aia_core.arrays import Floats
from aia_core.assets import Asset
from aia_core.faces import atlas, light
from aia_core.faces.patch import Patch, layers_of
from aia_core.faces.stage import local_meshes, stage
from aia_core.faces.track import Track
from aia_core.pixels.filters import ramp
from aia_core.pixels.raster import lookup


@dataclass(frozen=True)
class WarpSynthesizer:
    name: str = "warp"
    models: tuple[Asset, ...] = ()

    def synthesize(self, track: Track, anchors: Mapping[int, Patch], frames: Sequence[int]) -> Iterator[Patch]:
        order = sorted(anchors)
        offsets = {frame: _offsets(track, patch) for frame, patch in anchors.items()}

        @functools.lru_cache(maxsize=4)
        def appearance(anchor: int, scale: float) -> Tensor:
            return _appearance(track, anchors[anchor], offsets[anchor], scale)

        for batch in track.batches(frames):
            shares = [_shares(order, frame) for frame in batch]
            ready = stage(track, batch, [np.sum([offsets[a] * w for a, w in mix.items()], 0) for mix in shares])
            albedos = []
            for frame, mix, where in zip(batch, shares, ready.where.split(1), strict=True):
                scale = atlas.scale_step(track.sightings[frame].size)
                total = torch.stack([lookup(appearance(a, scale), where) * w for a, w in mix.items()]).sum(0)
                albedos.append(total[:, :3] / total[:, 3:])
            yield from ready.painted(torch.cat(albedos))


def _shares(anchors: list[int], frame: int) -> dict[int, float]:
    """The anchors on either side of a frame, weighted by nearness. Beyond the outermost, that one alone."""
    index = bisect.bisect(anchors, frame)
    if index in (0, len(anchors)):
        return {anchors[max(index - 1, 0)]: 1.0}
    before, after = anchors[index - 1], anchors[index]
    along = (frame - before) / (after - before)
    return {before: 1 - along, after: along}


def _offsets(track: Track, anchor: Patch) -> Floats:
    """How the anchor's face differs in shape from the real one, in head space."""
    seen = track.sightings[anchor.frame]
    return seen.pose.to_head(anchor.mesh) - seen.pose.to_head(seen.mesh)


def _appearance(track: Track, anchor: Patch, offsets: Floats, wanted_size: float) -> Tensor:
    """(1, 4, S, S): the anchor's face without its light, times the trust in each texel; and that trust."""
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
    return torch.cat([albedo * trust, trust], dim=1)
