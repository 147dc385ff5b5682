"""Errors by measures that the loop does not use."""

import itertools
import weakref
from collections.abc import Iterable

import numpy as np

from aia_core.experiments.cases import ACROSS, SELF, Case
from aia_core.experiments.reenact import true_error
from aia_core.ops.arrays import Floats
from aia_core.runtime.spill import Spilled
from aia_core.types.encoder import Encoder, chip
from aia_core.types.mint import Mint
from aia_core.types.patch import Patch, interleaved

_BATCH = 16


def units(judge: str) -> dict[str, str]:
    """What `Judge.errors` gives in each mode."""
    return {ACROSS: f"1 − {judge} cosine to the photo", SELF: "RMS error against the true frame, of 255"}


class Judge:
    """For one case. A patch that several mints share is looked at once."""

    def __init__(self, case: Case, encoder: Encoder) -> None:
        self._case, self._encoder = case, encoder
        self._photo = case.identity.embedding(encoder)
        self._seen: weakref.WeakKeyDictionary[Spilled, Floats] = weakref.WeakKeyDictionary()

    def errors(self, mint: Mint) -> Floats:
        """For each frame, in order."""
        patches = [mint.patches[frame] for frame in sorted(mint.patches)]
        if self._case.mode == SELF:
            return np.array([true_error(mint.track, patch) for patch in patches])
        return 1 - self._embedded(patches) @ self._photo

    def distance_to_real(self, patches: Iterable[Patch]) -> float:
        """The mean of 1 − cosine between each minted face and the real one of its frame."""
        patches = list(patches)
        observations = (self._case.track.observations[patch.frame] for patch in patches)
        chips = [
            chip(self._encoder, interleaved(seen.plate.read()), seen.box.local(seen.mesh)) for seen in observations
        ]
        return float(np.mean((1 - (self._embedded(patches) * self._encoder.embed(chips)).sum(1)).clip(0)))

    def _embedded(self, patches: list[Patch]) -> Floats:
        unseen = (patch for patch in patches if patch.pixels not in self._seen)
        while batch := list(itertools.islice(unseen, _BATCH)):
            chips = [chip(self._encoder, patch.rgb, patch.box.local(patch.mesh)) for patch in batch]
            self._seen.update(zip((patch.pixels for patch in batch), self._encoder.embed(chips), strict=True))
        return np.stack([self._seen[patch.pixels] for patch in patches])
