"""Equation 2: h_t = log(E_top(M ⊙ minted) / E_top(M ⊙ real)), the fine detail of the skin against the real frame's.

BandSplitTransfer solves for that very energy, so h alone would pass a blurred face under fresh grain. The same ratio is
therefore taken in a middle band, over the whole face, where no texture pass has any aim.
"""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from aia_core.ops.convert import luma
from aia_core.ops.spectrum import cutoff_for, masked_mean, top_band
from aia_core.referees.margins import middle_band_margin, spectral_margin
from aia_core.render.face_crops import FaceCrops, face_crops
from aia_core.runtime.executor import flat_map
from aia_core.settings import DEFAULTS
from aia_core.types.engines import Referee, Score
from aia_core.types.patch import Patch
from aia_core.types.track import Track

# Rounding to 8-bit YUV and back, and the encoder, put about this much energy into any picture. It cannot be seen, and
# without it as a floor the ratio would measure the file format, not the skin, on very clean footage.
_ROUNDING = 0.5 / 255**2
_ROUNDING_IN_THE_MIDDLE = _ROUNDING / 5
_MIDDLE = 0.25, 0.5  # Of the cutoff.
_LEAST_SKIN = 0.01  # Of the square of the face's height. A whole face has about 0.3.

MIDDLE_FLOOR = -1.25
"""The least log ratio of energy in the middle band. docs/tuning.md gives the method."""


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
        skin = near.plates[:, 4:] * near.layers.skin
        measures, areas = _measures(top_band(grey, cutoffs), skin).tolist(), skin.sum((1, 2, 3)).tolist()
        middles = self._middle_ratios(grey, near).tolist()
        rows = zip(near.patches, near.observations, measures, middles, areas, strict=True)
        for patch, seen, (energy, kurtosis, correlation), middle, area in rows:
            notes = {"kurtosis": kurtosis[0], "real_kurtosis": kurtosis[1]}
            notes |= {"autocorrelation": correlation[0], "real_autocorrelation": correlation[1]}
            notes |= {"middle": middle, "measured": float(area >= _LEAST_SKIN * seen.size**2)}
            yield patch.frame, self._score(math.log((energy[0] + _ROUNDING) / (energy[1] + _ROUNDING)), notes)

    def _middle_ratios(self, grey: Tensor, near: FaceCrops) -> Tensor:
        """(B,), for (B, 2, H, W): minted, then real. A higher cutoff does not move the band, whose floor is fixed."""
        cutoffs = [cutoff_for(min(self.cutoff, DEFAULTS.cutoff), seen.size) for seen in near.observations]
        above_low, above_high = (top_band(grey, [share * cutoff for cutoff in cutoffs]) for share in _MIDDLE)
        energy = masked_mean((above_low - above_high).square(), near.layers.face * near.plates[:, 3:4])
        minted, real = (energy + _ROUNDING_IN_THE_MIDDLE).flatten(1).unbind(1)
        return (minted / real).log()

    def _score(self, h: float, notes: dict[str, float]) -> Score:
        if self.epsilon is None:
            return Score(h, math.inf, notes=notes)
        if not notes["measured"]:
            return Score(h, -1.0, "too little bare skin is in view to measure its detail", notes)
        fine, middle = spectral_margin(h, self.epsilon), middle_band_margin(notes["middle"], MIDDLE_FLOOR)
        if middle < min(fine, 0):
            return Score(
                h, middle, "the face is blurred, with far less detail than the real one under its grain", notes
            )
        fault = f"skin {'smoother' if h < 0 else 'noisier'} than the real face's, beyond ε = {self.epsilon:g}"
        return Score(h, min(fine, middle), fault, notes)


def _measures(band: Tensor, mask: Tensor) -> Tensor:
    """(B, 3, C): a band's energy, kurtosis and correlation between neighbours. Noise has a kurtosis of 3; skin more."""
    squared = band.square()
    energy = masked_mean(squared, mask)
    kurtosis = masked_mean(squared.square(), mask) / energy.square().clamp_min(1e-24)
    correlation = masked_mean(band * (band.roll(1, 2) + band.roll(1, 3)), mask) / (2 * energy).clamp_min(1e-12)
    return torch.stack([energy, kurtosis, correlation], dim=1)[..., 0, 0]
