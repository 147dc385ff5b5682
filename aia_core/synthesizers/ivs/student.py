"""A trained student as an engine. It swaps whole windows of video, so it is both swapper and synthesizer."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor

from aia_core.errors import InputError
from aia_core.geometry.align import paste_back
from aia_core.geometry.rotated_box import RotatedBox
from aia_core.ops.arrays import Bytes
from aia_core.ops.convert import from_bytes
from aia_core.render.composite import composite
from aia_core.render.context import render_context
from aia_core.render.performance import identity_offsets
from aia_core.runtime import sessions
from aia_core.runtime.assets import Asset
from aia_core.runtime.spill import Spilled
from aia_core.settings import Settings
from aia_core.synthesizers.ivs import flow
from aia_core.synthesizers.ivs.checkpoint import Checkpoint, open_checkpoint
from aia_core.synthesizers.wan.passes import padded
from aia_core.types.engines import Swapper, Synthesizer
from aia_core.types.identity import Identity
from aia_core.types.patch import Patch
from aia_core.types.track import Track

WIDER = 1.25
"""A student's crop, against the encoder's, which can cut off the brow and the chin."""


def widened(square: RotatedBox) -> RotatedBox:
    return replace(square, side=square.side * WIDER)


def student_crop(rgb: Bytes, square: RotatedBox, size: int) -> Bytes:
    """(3, size, size) around an encoder's square."""
    return widened(square).cut(rgb, size, cv2.BORDER_REPLICATE).transpose(2, 0, 1)


@dataclass(frozen=True, eq=False)
class Student(Swapper, Synthesizer):
    """It reads A's face and takes no anchors. Each window is drawn once, so a frame is the same whenever it is made."""

    checkpoint: Checkpoint
    identity: Identity
    chosen: Settings
    device: str
    name: str = "student"
    _kept: list[tuple[Track, dict[int, Spilled]]] = field(default_factory=list, init=False, repr=False)

    def __post_init__(self) -> None:
        if (view := self.checkpoint.card.view) != self.chosen.encoder:
            raise InputError(f"{self.checkpoint.path} works in the crop of {view}; use --encoder {view}")

    @property
    def models(self) -> tuple[Asset, ...]:
        return self.checkpoint.models

    @property
    def settings(self) -> dict[str, Any]:
        return {"steps": self.chosen.steps, "shift": self.chosen.shift}

    @property
    def drivers(self) -> tuple[str, ...]:
        """Its training may have been re-weighted by the encoder in whose crop it works."""
        return (self.checkpoint.card.view,)

    def anchor_swapper(self, chosen: Swapper) -> Swapper:
        """A student's mint is its own work throughout."""
        return self

    def swap(self, track: Track, identity: Identity, frame: int) -> Patch:
        return next(self.synthesize(track, {}, [frame]))

    def synthesize(self, track: Track, anchors: Mapping[int, Patch], frames: Sequence[int]) -> Iterator[Patch]:
        if not self._kept or self._kept[0][0] is not track:
            self._kept[:] = [(track, self._drawn(track))]
        drawn, offsets = self._kept[0][1], identity_offsets(track, self.identity)

        def over_box(frame: int) -> Tensor:
            seen, picture = track.observations[frame], from_bytes([drawn[frame].read()], track.device)
            return paste_back(picture, widened(track.encoder.crop_box(seen.mesh)), seen.box)

        for batch in track.batches(frames):
            context = render_context(track, batch, [offsets] * len(batch))
            yield from composite(context, torch.cat([over_box(frame) for frame in batch]))

    def _drawn(self, track: Track) -> dict[int, Spilled]:
        sessions.release()
        (net, codec), design, chosen = self.checkpoint.loaded(self.device), self.checkpoint.card.design, self.chosen
        portrait, drawn = self.identity.portraits[0], dict[int, Spilled]()
        photo = torch.tensor(student_crop(portrait.rgb, track.encoder.crop_box(portrait.mesh), design.crop))
        crops = {
            frame: Spilled(student_crop(rgb, track.encoder.crop_box(track.observations[frame].mesh), design.crop))
            for frame, rgb in zip(range(max(track.observations) + 1), track.clip.frames(), strict=False)
            if frame in track.observations
        }
        for first, last in track.segments(design.length):
            source = torch.tensor(np.stack([crops[frame].read() for frame in padded(track, first, last)]))
            given = flow.from_source(codec, source.to(self.device), photo.to(self.device))
            video = codec.decode(flow.sample(net, given, chosen.steps, chosen.shift, chosen.seed + first))
            drawn.update(zip(range(first, last + 1), map(Spilled, video.cpu().numpy()), strict=False))
        return drawn


def build(identity: Identity, settings: Settings, device: str) -> Student:
    checkpoint = open_checkpoint(Path(settings.checkpoint or "").expanduser(), "student", settings.backbone)
    return Student(checkpoint, identity, settings, device)
