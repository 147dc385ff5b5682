"""From anchors to patches, through a sampler."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

from aia_core.geometry.align import paste_back
from aia_core.ops.arrays import Bytes, Floats
from aia_core.ops.convert import from_bytes
from aia_core.render.composite import composite
from aia_core.render.context import render_context
from aia_core.render.skeleton import Body
from aia_core.runtime import sessions
from aia_core.runtime.assets import Asset
from aia_core.settings import DEFAULTS, check
from aia_core.synthesizers.blending import blend_offsets, blend_weights
from aia_core.synthesizers.wan import colour
from aia_core.synthesizers.wan.control import Control, Sampler, control_for
from aia_core.synthesizers.wan.passes import padded, passes
from aia_core.synthesizers.wan.scenes import Scene, read_scenes
from aia_core.types.engines import Synthesizer
from aia_core.types.identity import Identity
from aia_core.types.patch import Patch, layers_of
from aia_core.types.track import Track


@dataclass(frozen=True, eq=False)
class WanSynthesizer(Synthesizer):
    """Only the face is taken from what Wan draws, and only for the frames asked for, so nothing else is re-encoded."""

    sampler: Sampler
    identity: Identity
    body: Body | None = None
    framing: str = DEFAULTS.framing
    crop: int = DEFAULTS.crop
    longest_pass: int = DEFAULTS.longest_pass
    seed: int = DEFAULTS.seed
    name: str = "wan"
    _read: list[tuple[Track, dict[int, Scene]]] = field(default_factory=list, init=False, repr=False)

    def __post_init__(self) -> None:
        check(framing=self.framing, crop=self.crop, longest_pass=self.longest_pass, seed=self.seed)

    @property
    def models(self) -> tuple[Asset, ...]:
        return (*self.sampler.models, *(self.body.models if self.body else ()))

    @property
    def settings(self) -> dict[str, Any]:
        own = {"framing": self.framing, "crop": self.crop, "longest_pass": self.longest_pass}
        return {**own, "body": self.body is not None, **self.sampler.settings}

    def synthesize(self, track: Track, anchors: Mapping[int, Patch], frames: Sequence[int]) -> Iterator[Patch]:
        for first, last in passes(anchors, frames, self.longest_pass):
            shown = padded(track, first, last)
            control = self.control(track, anchors, shown)
            sessions.release()
            drawn = dict(zip(range(first, last + 1), self.sampler.sample(control, self.seed + first), strict=False))
            yield from self._patches(track, anchors, drawn, [frame for frame in frames if frame in drawn])

    def control(self, track: Track, anchors: Mapping[int, Patch], frames: Sequence[int]) -> Control:
        """What the sampler is given for these frames. The pose has the anchors' shape, and A's expression."""
        meshes = {
            frame: track.observations[frame].mesh + track.observations[frame].pose.carry(offsets)
            for frame, offsets in zip(frames, _offsets(track, anchors, frames), strict=True)
        }
        return control_for(track, self._scenes(track), anchors, meshes, frames, self.identity.portraits[0])

    def _scenes(self, track: Track) -> dict[int, Scene]:
        if not self._read or self._read[0][0] is not track:
            self._read[:] = [(track, read_scenes(track, self.framing, self.crop, self.body))]
        return self._read[0][1]

    def _patches(
        self, track: Track, anchors: Mapping[int, Patch], drawn: Mapping[int, Bytes], frames: list[int]
    ) -> Iterator[Patch]:
        def over_box(frame: int) -> Tensor:
            picture = from_bytes([drawn[frame].transpose(2, 0, 1)], track.device)
            return paste_back(picture, self._scenes(track)[frame].view.square, track.observations[frame].box)

        known = sorted(anchors.keys() & drawn.keys())
        corrections = {a: colour.correction(layers_of([anchors[a]], track.device), over_box(a)) for a in known}

        weights = blend_weights({a: anchors[a] for a in known}, frames)

        def corrected(frame: int) -> Tensor:
            gain, offset = torch.stack([corrections[a] * share for a, share in weights[frame].items()]).sum(0)
            return over_box(frame) * gain + offset

        for batch in track.batches(frames):
            context = render_context(track, batch, _offsets(track, anchors, batch))
            yield from composite(context, torch.cat([corrected(frame) for frame in batch]))


def _offsets(track: Track, anchors: Mapping[int, Patch], frames: Sequence[int]) -> list[Floats]:
    weights = blend_weights(anchors, frames)
    return [blend_offsets(track, anchors, weights[frame]) for frame in frames]
