"""The `mesh` swapper: B's photos rendered again with B's shape and A's pose, expression and light."""

import functools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from aia_core.ops.arrays import Floats
from aia_core.ops.filters import resize, smoothstep
from aia_core.ops.spectrum import masked_mean
from aia_core.render import uv
from aia_core.render.context import RenderContext, render_context
from aia_core.render.performance import identity_offsets, usual
from aia_core.runtime.assets import Asset
from aia_core.runtime.executor import parallel_map
from aia_core.swappers.albedo import albedo_of
from aia_core.types.appearance import Appearance
from aia_core.types.engines import Swapper
from aia_core.types.identity import Identity
from aia_core.types.patch import Patch
from aia_core.types.track import Track

SHADE = (0.8, 1.03, 1.17)
"""How fast R, G and B fall as skin goes into shade, which deepens its hue."""

_SHINE = 0.7


@dataclass(frozen=True)
class MeshSwapper(Swapper):
    name: str = "mesh"
    models: tuple[Asset, ...] = ()
    batched: bool = True

    def swap(self, track: Track, identity: Identity, frame: int) -> Patch:
        (patch,) = self.swap_all(track, identity, [frame])
        return patch

    def swap_all(self, track: Track, identity: Identity, frames: Sequence[int]) -> Iterator[Patch]:
        def swapped(frame: int) -> Patch:
            return draw(track, identity, frame, identity_offsets(track, identity))[0]

        return parallel_map(swapped, frames, track.device)


def build(device: str) -> MeshSwapper:
    return MeshSwapper()


def draw(
    track: Track, identity: Identity, frame: int, offsets: Floats, shading: Tensor | None = None
) -> tuple[Patch, RenderContext]:
    """B on one frame, with these offsets from A's shape, and with a log gain (1, 3, S, S) in UV space on the albedo."""
    seen, context = track.observations[frame], render_context(track, [frame], [offsets], skip_hidden=True)
    pose = seen.pose.rotation[2], usual(track).actions
    appearance = functools.partial(_appearance, identity, *pose, context.uv_light, shading)
    (patch,) = context.shade([appearance(uv.scale_step(seen.size))])
    return replace(patch, appearance=appearance), context


def _appearance(
    identity: Identity, facing: Floats, actions: Floats, lit: Tensor, shading: Tensor | None, size: float
) -> Appearance:
    """B's contrasts, fitted to A's skin and light."""
    face = albedo_of(identity, facing, actions, size, str(lit.device))
    side, tone = face.colour.shape[2], masked_mean(lit.log(), uv.regions(lit.device, lit.shape[2]).skin)
    in_colour = smoothstep(tone.std(1, keepdim=True), 0.01, 0.06)  # A black-and-white clip stays so.
    saturation = (tone.std(1, keepdim=True) / face.tone.std(1, keepdim=True).clamp_min(0.02)).clamp(0.5, 1.0)
    level = face.colour.clamp_min(0.02).log()
    luma, paler = level.mean(1, keepdim=True), (tone - face.tone).mean(1, keepdim=True).clamp_min(0)
    # Shine stands out far more from dark skin than it would from pale skin, and so do changes of hue.
    kept = torch.exp(-_SHINE * (paler + luma.clamp_min(0)) * smoothstep(luma, 0.0, 0.1))
    hue = torch.lerp(torch.exp(-paler), torch.ones_like(paler), uv.regions(lit.device, side).lips)
    warmth = (
        luma.new_tensor(SHADE).sub(1).view(3, 1, 1)
    )  # What is not B's own hue follows the shade, or it looks ashen.
    own = kept.sqrt() * hue * saturation
    luma, chroma = luma * kept, torch.lerp(warmth * luma.clamp(-0.6, 0), level - luma, own)
    if shading is not None:
        grey = shading.mean(1, keepdim=True)
        luma, chroma = luma + resize(grey, side, side), chroma + resize(shading - grey, side, side)
    headroom = resize((-lit.amax(1, keepdim=True).log()).clamp_min(0) + 0.18, side, side)
    colour = torch.exp(torch.where(luma > 0, headroom * torch.tanh(luma / headroom), luma) + chroma * in_colour)
    iris, pattern = face.iris.clone(), face.pattern.clone()
    for part in (iris[..., None], pattern):
        part[:, :3] = torch.lerp(part[:, :3].mean(1, keepdim=True), part[:, :3], in_colour)
    return Appearance(torch.cat([colour, torch.ones_like(luma)], dim=1), iris, pattern)
