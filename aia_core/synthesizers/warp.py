"""The `warp` synthesizer: it carries the anchors' appearance along the mesh and relights it."""

import functools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import torch

from aia_core.ops.convert import from_floats
from aia_core.ops.filters import fill, smoothstep
from aia_core.ops.raster import grid_sample
from aia_core.render import light, uv
from aia_core.render.context import render_context
from aia_core.render.iris import PATTERN, iris_colour
from aia_core.runtime.assets import Asset
from aia_core.runtime.executor import flat_map
from aia_core.runtime.memo import Memo
from aia_core.settings import Settings
from aia_core.synthesizers.blending import blend_offsets, blend_weights, drawn_offsets
from aia_core.types.appearance import Appearance, blend
from aia_core.types.engines import Synthesizer
from aia_core.types.identity import Identity
from aia_core.types.patch import Patch, layers_of
from aia_core.types.track import Track

_FADE = 0.1  # Levels a frame: a tenth of the smallest step that 8 bits can show.
_SHORTEST, _THUMBNAIL = 4, (32, 32)

_appearances: Memo[Appearance] = Memo(12)


@dataclass(frozen=True)
class WarpSynthesizer(Synthesizer):
    name: str = "warp"
    models: tuple[Asset, ...] = ()
    framewise: bool = True

    def synthesize(self, track: Track, anchors: Mapping[int, Patch], frames: Sequence[int]) -> Iterator[Patch]:
        shares = blend_weights(anchors, frames)

        def made(batch: list[int]) -> list[Patch]:
            mixes = [shares[frame] for frame in batch]
            shapes = [blend_offsets(track, anchors, mix) for mix in mixes]
            context = render_context(track, batch, shapes, skip_hidden=True)
            return context.shade([mixed(frame, mix) for frame, mix in zip(batch, mixes, strict=True)])

        def mixed(frame: int, mix: Mapping[int, float]) -> Appearance:
            size = uv.scale_step(track.observations[frame].size)
            return blend(_appearances_of(track, [anchors[at] for at in mix], size), list(mix.values()))

        return flat_map(made, track.batches(frames), track.device)

    def reach_of(self, anchor: Patch, replaced: Patch) -> int:
        """Enough for its difference to fade unseen: a few frames for a near copy, the whole span for a new look."""
        change = cv2.resize(anchor.rgb.astype(np.float32) - replaced.rgb, _THUMBNAIL, interpolation=cv2.INTER_AREA)
        face = cv2.resize(anchor.face, _THUMBNAIL, interpolation=cv2.INTER_AREA) + 1e-6
        return max(math.ceil(np.average(np.square(change).mean(2), weights=face) ** 0.5 / _FADE), _SHORTEST)


def _appearances_of(track: Track, anchors: Sequence[Patch], size: float) -> list[Appearance]:
    wanted = [
        (
            (anchor.pixels, track.observations[anchor.frame].plate),
            size,
            functools.partial(anchor.appearance or functools.partial(_recovered, track, anchor), size),
        )
        for anchor in anchors
    ]
    return _appearances.get(wanted)


def _recovered(track: Track, anchor: Patch, wanted_size: float) -> Appearance:
    """The appearance of an anchor that has only its pixels."""
    there = render_context(track, [anchor.frame], [drawn_offsets(track, anchor)], exact=True)
    whole = layers_of([anchor], track.device)
    rgb, face, under = map(there.within, (whole.rgb, whole.face, there.under))
    # Take the real face back out of the feathered rim, or it would be carried along and blended in twice.
    alone = (rgb - under * (1 - face)) / face.clamp_min(0.1)
    solid = smoothstep(face, 0.1, 0.3)
    unlit = torch.cat([(alone + light.BLACK) / there.light * solid, solid], dim=1)
    mesh = from_floats(there.window.local(anchor.box.local(anchor.mesh)), track.device)[None]
    shrink = track.observations[anchor.frame].size / wanted_size
    positions, cosine = uv.texels_on(mesh, uv.size_for(wanted_size))
    seen = uv.read_at(unlit, positions, shrink, "bicubic")
    weight = smoothstep(seen[:, 3:], 0.3, 0.9) * uv.visibility(mesh, cosine, *unlit.shape[2:])
    shown, bare = seen[:, :3] / seen[:, 3:].clamp_min(0.3), uv.regions(rgb.device, weight.shape[2])
    # An unseen eye or brow is like the other one. Unseen skin is not: a mole or a brush stroke has no twin.
    plain = torch.maximum(bare.skin, smoothstep(bare.inset, 0.07, 0.06))
    albedo = torch.lerp(uv.inpaint_symmetric(shown, weight), fill(shown, (weight * plain * 3).clamp(max=1)), plain)
    # Drawn back onto its own frame it must give the anchor again. Resampling blurs it, and the nose's edge is guessed.
    error = (unlit[:, :3] - grid_sample(albedo, there.where) * solid) * smoothstep(face, 0.5, 0.9) * (1 - there.seams)
    albedo.addcmul_(uv.read_at(error, positions, shrink), smoothstep(cosine, -0.1, 0.05))
    trust = weight + 0.3 * weight.flip(3) * (1 - plain) + 0.03
    iris, no_pattern = iris_colour(rgb, under, there.eyes), rgb.new_zeros(1, 4, PATTERN, PATTERN)
    return Appearance(torch.cat([albedo.mul_(trust), trust], dim=1), iris, no_pattern)


def build(identity: Identity, settings: Settings, device: str) -> WarpSynthesizer:
    return WarpSynthesizer()
