"""Equation 1: s_t = cos(E(crop(f_t)), e_B), against B's real photo."""

import itertools
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from aia_core.arrays import Floats
from aia_core.engines import Score
from aia_core.faces.encoder import Encoder, chip
from aia_core.faces.patch import Patch
from aia_core.faces.track import Track

_BATCH = 16


@dataclass(frozen=True)
class IdentityReferee:
    """A frame fails below τ, and also when it is closer to A (`source`) than to B (`target`)."""

    encoder: Encoder
    target: Floats
    source: Floats
    tau: float
    channel: str = "identity"
    reach: int = 0

    def judge(
        self, track: Track, patches: Mapping[int, Patch], anchors: Collection[int], frames: Sequence[int]
    ) -> Iterator[tuple[int, Score]]:
        waiting = (patches[frame] for frame in frames)
        while batch := list(itertools.islice(waiting, _BATCH)):
            seen = self.encoder.embed([chip(self.encoder, patch.rgb, patch.box.local(patch.mesh)) for patch in batch])
            for patch, to_b, to_a in zip(batch, seen @ self.target, seen @ self.source, strict=True):
                yield patch.frame, self._score(float(to_b), float(to_a))

    def _score(self, to_b: float, to_a: float) -> Score:
        fault = "closer to the clip's own face than to the photo" if to_b < to_a else f"identity below τ = {self.tau:g}"
        return Score(to_b, to_b - max(self.tau, to_a), fault, {"source": to_a})
