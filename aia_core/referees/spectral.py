"""Equation 2: h_t = log(E_top(M ⊙ minted) / E_top(M ⊙ real)), the fine detail of the skin against the real frame's."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from aia_core.ops.convert import luma
from aia_core.ops.spectrum import cutoff_for, masked_mean, top_band
from aia_core.referees.margins import spectral_margin
from aia_core.render.face_crops import FaceCrops, face_crops
from aia_core.runtime.executor import flat_map
from aia_core.types.engines import Referee, Score
from aia_core.types.patch import Patch
from aia_core.types.track import Track

# Rounding to 8-bit YUV and back, and the encoder, put about this much energy into any picture. It cannot be seen, and
# without it as a floor the ratio would measure the file format, not the skin, on very clean footage.
_ROUNDING = 0.5 / 255**2


@dataclass(frozen=True)
class SpectralReferee(Referee):
    """Two-sided: too little energy is the beauty filter, and too much is noise. `epsilon=None` only measures."""

    epsilon: float | None
    cutoff: float
    channel: str = "spectral"
    reach: int = 0

    def score(
        self, track: Track, patches: Mapping[int, Patch], anchors: Collection[int], frames: Sequence[int]
    ) -> Iterator[tuple[int, Score]]:
        def scored(batch: list[int]) -> Iterator[tuple[int, Score]]:
            for near in face_crops(track, [patches[frame] for frame in batch]):
                yield from self._score_crops(near)

        return flat_map(scored, track.batches(frames), track.device)

    def _score_crops(self, near: FaceCrops) -> Iterator[tuple[int, Score]]:
        grey = torch.cat([luma(near.layers.rgb), luma(near.plates[:, :3])], dim=1)
        cutoffs = [cutoff_for(self.cutoff, seen.size) for seen in near.observations]
        # Filter first and mask afterwards: the other order would count the mask's own edge as detail.
        measures = _measures(top_band(grey, cutoffs), near.plates[:, 4:] * near.layers.skin)
        for patch, (energy, kurtosis, correlation) in zip(near.patches, measures.tolist(), strict=True):
            notes = {"kurtosis": kurtosis[0], "real_kurtosis": kurtosis[1]}
            notes |= {"autocorrelation": correlation[0], "real_autocorrelation": correlation[1]}
            yield patch.frame, self._score(math.log((energy[0] + _ROUNDING) / (energy[1] + _ROUNDING)), notes)

    def _score(self, h: float, notes: dict[str, float]) -> Score:
        if self.epsilon is None:
            return Score(h, math.inf, notes=notes)
        fault = f"skin {'smoother' if h < 0 else 'noisier'} than the real face's, beyond ε = {self.epsilon:g}"
        return Score(h, spectral_margin(h, self.epsilon), fault, notes)


def _measures(band: Tensor, mask: Tensor) -> Tensor:
    """(B, 3, C): a band's energy, kurtosis and correlation between neighbours. Noise has a kurtosis of 3; skin more."""
    squared = band.square()
    energy = masked_mean(squared, mask)
    kurtosis = masked_mean(squared.square(), mask) / energy.square().clamp_min(1e-24)
    correlation = masked_mean(band * (band.roll(1, 2) + band.roll(1, 3)), mask) / (2 * energy).clamp_min(1e-12)
    return torch.stack([energy, kurtosis, correlation], dim=1)[..., 0, 0]
