"""The `head` swapper: the head swap's draft as an anchor, and the synthesizer that carries such anchors."""

import functools
import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from aia_core.head.backdrop import remove_head
from aia_core.head.crop import HeadCrop, crop_head, head_box
from aia_core.head.cutout import Cutout, cut_out
from aia_core.head.draft import draft
from aia_core.head.geometry import turn_between
from aia_core.head.parts import parts_of
from aia_core.ops.arrays import Bytes, Floats
from aia_core.ops.convert import from_bytes
from aia_core.ops.filters import resize
from aia_core.registry import check_pairing
from aia_core.render.performance import identity_offsets
from aia_core.runtime.assets import PERSON, Asset
from aia_core.runtime.memo import Memo
from aia_core.runtime.progress import Progress, counted
from aia_core.runtime.spill import Spilled
from aia_core.synthesizers.blending import blend_offsets, blend_weights
from aia_core.types.engines import Swapper, Synthesizer
from aia_core.types.identity import Identity
from aia_core.types.patch import Layers, Patch, interleaved
from aia_core.types.portrait import Portrait
from aia_core.types.track import Observation, Track


def with_whole_heads(track: Track, progress: Progress) -> Track:
    """The track with its plates cut wide enough for any hair, old or new."""
    count = max(track.observations) + 1
    frames = counted(itertools.islice(track.clip.frames(), count), "Reading the head", count, progress)
    wide = {
        frame: _widened(track.observations[frame], rgb)
        for frame, rgb in enumerate(frames)
        if frame in track.observations
    }
    return replace(track, observations=wide)


def _widened(seen: Observation, rgb: Bytes) -> Observation:
    box = head_box(seen.mesh, rgb.shape[1], rgb.shape[0])
    masks = np.zeros((2, box.height, box.width), np.uint8)
    masks[0] = 255
    in_new, in_old = replace(seen.box, x=seen.box.x - box.x, y=seen.box.y - box.y).shared(box.width, box.height)
    masks[(..., *in_new)] = seen.plate.read()[3:][(..., *in_old)]
    return replace(seen, box=box, plate=Spilled(np.concatenate([box.cut(rgb).transpose(2, 0, 1), masks])))


@dataclass(frozen=True)
class HeadSwapper(Swapper):
    """It takes a track from `with_whole_heads`, and the photo that faces most nearly as the frame does."""

    name: str = "head"
    models: tuple[Asset, ...] = (PERSON,)
    region: str = "head"

    def prepare(self, track: Track, progress: Progress) -> Track:
        return with_whole_heads(track, progress)

    def adapt(self, synthesizer: Synthesizer) -> Synthesizer:
        check_pairing(self.name, synthesizer.name)
        return HeadSynthesizer()

    def swap(self, track: Track, identity: Identity, frame: int) -> Patch:
        portrait = min(identity.portraits, key=lambda one: turn_between(one.mesh, track.observations[frame].mesh))
        return _patch(track, frame, identity_offsets(track, identity), [(_cut_out(portrait, track.device), 1.0)])


@dataclass(frozen=True)
class HeadSynthesizer(Synthesizer):
    """The warp engine for whole heads: it moves those of the anchors on either side, and mixes the two."""

    name: str = "warp"
    models: tuple[Asset, ...] = (PERSON,)

    def synthesize(self, track: Track, anchors: Mapping[int, Patch], frames: Sequence[int]) -> Iterator[Patch]:
        head = functools.lru_cache(maxsize=2)(lambda anchor: _head_of(track, anchors[anchor]))
        for frame, mix in blend_weights(anchors, frames).items():
            offsets = blend_offsets(track, anchors, mix)
            yield _patch(track, frame, offsets, [(head(anchor), share) for anchor, share in mix.items()])


def build(device: str) -> HeadSwapper:
    return HeadSwapper()


_cutouts: Memo[Cutout] = Memo(4)


@functools.lru_cache(maxsize=4)
def _cut_out(portrait: Portrait, device: str) -> Cutout:
    head_crop = crop_head(portrait, device)
    return cut_out(head_crop, parts_of(head_crop))


def _head_crop(track: Track, frame: int) -> HeadCrop:
    seen = track.observations[frame]
    return HeadCrop(interleaved(seen.plate.read()), seen.box.local(seen.mesh), track.device, whole=True)


def _head_of(track: Track, anchor: Patch) -> Cutout:
    real = _head_crop(track, anchor.frame)
    rgb, head = real.view(np.dstack([anchor.rgb, anchor.face])).split([3, 1], dim=1)
    layers = torch.cat([rgb, head, parts_of(real).neck * (1 - head), real.rgb], dim=1)
    return Cutout(layers, anchor.box.local(anchor.mesh) * real.scale)


def _patch(track: Track, frame: int, offsets: Floats, heads: Sequence[tuple[Cutout, float]]) -> Patch:
    seen, real = track.observations[frame], _head_crop(track, frame)
    mesh = (seen.mesh + seen.pose.carry(offsets)).astype(np.float32)
    behind = remove_head(real, parts_of(real), frame)

    def planes(head: Cutout) -> Tensor:
        made = draft(head, real, behind, seen.box.local(mesh) * real.scale)
        return torch.cat([made.rgb, made.matte, made.head, made.skin], dim=1)

    mixed = resize(torch.stack([planes(head) * share for head, share in heads]).sum(0), seen.box.height, seen.box.width)
    rgb, matte, head, skin = mixed.split([3, 1, 1, 1], dim=1)
    matte = (matte * len(heads)).clamp(max=1).mul(255).round() / 255
    rgb = torch.lerp(from_bytes([real.photo.transpose(2, 0, 1)], track.device), rgb, matte)
    return Patch(frame, seen.box, mesh, *Layers(rgb, matte, head, skin).stored(), grainless_below=1.0)
