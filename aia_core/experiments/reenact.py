"""Self-reenactment: real frames as anchors, so that the true frame is known everywhere between them."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from aia_core.ops.arrays import Floats
from aia_core.render.composite import composite
from aia_core.render.context import render_context
from aia_core.runtime.assets import Asset
from aia_core.types.encoder import chip
from aia_core.types.engines import Referee, Score, Swapper
from aia_core.types.identity import Identity
from aia_core.types.patch import Patch, interleaved
from aia_core.types.track import Track


@dataclass(frozen=True)
class RealFrames(Swapper):
    """The swapper that changes nothing."""

    name: str = "real"
    models: tuple[Asset, ...] = ()

    def swap(self, track: Track, identity: Identity, frame: int) -> Patch:
        seen = track.observations[frame]
        context = render_context(track, [frame], [np.zeros_like(seen.mesh)])
        return composite(context, context.under)[0].showing(interleaved(seen.plate.read()))


@dataclass(frozen=True)
class TrueFaceReferee(Referee):
    """Equation 1 with each true frame's embedding in the place of e_B. A real anchor scores 1."""

    truth: Mapping[int, Floats]
    tau: float
    channel: str = "identity"
    reach: int = 0

    def score(
        self, track: Track, patches: Mapping[int, Patch], anchors: Collection[int], frames: Sequence[int]
    ) -> Iterator[tuple[int, Score]]:
        for batch in track.batches(frames):
            for frame, seen in zip(batch, _embedded(track, [patches[frame] for frame in batch]), strict=True):
                value = float(seen @ self.truth[frame])
                yield frame, Score(value, value - self.tau, f"identity below τ = {self.tau:g}")


def true_faces(track: Track) -> dict[int, Floats]:
    encoder = track.encoder
    return {
        frame: encoder.embed([chip(encoder, interleaved(seen.plate.read()), seen.box.local(seen.mesh))])[0]
        for frame, seen in track.observations.items()
    }


def true_error(track: Track, patch: Patch) -> float:
    """The RMS difference from the real frame over the generated face, in 8-bit levels."""
    made, face, real = patch.pixels.read(), patch.face, track.observations[patch.frame].plate.read()
    squares = np.square(made.astype(np.float32) - real[:3]).mean(0)
    return float(np.sqrt((squares * face).sum() / max(int(face.sum()), 1)))


def _embedded(track: Track, patches: Sequence[Patch]) -> Floats:
    return track.encoder.embed([chip(track.encoder, patch.rgb, patch.box.local(patch.mesh)) for patch in patches])
