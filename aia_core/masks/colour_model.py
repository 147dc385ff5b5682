"""Colour histograms of a figure and its ground."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from aia_core.masks.face_region import FaceRegion, Pixels
from aia_core.ops.arrays import Floats, Indices

_BINS, _BIN = 24, np.array([0.16, 0.09, 0.09], np.float32)


@dataclass(frozen=True)
class ColourModel:
    """For bins of `FaceRegion.colour` around `centre`, the log of how much commoner each is in the figure."""

    centre: Floats
    ratios: Floats

    @classmethod
    def of(cls, examples: Sequence[tuple[FaceRegion, Pixels, Pixels]]) -> "ColourModel":
        """From regions, each with its figure and its ground. Some figure must have a pixel."""
        figure = np.concatenate([region.colour[pixels] for region, pixels, _ in examples])
        ground = np.concatenate([region.colour[pixels][::2] for region, _, pixels in examples])
        centre = np.median(figure, axis=0)

        def density(colours: Floats) -> Floats:
            counts = np.bincount(_bins(colours - centre), minlength=_BINS**3) / max(len(colours), 1)
            return ndimage.gaussian_filter(counts.reshape((_BINS,) * 3), 0.6, truncate=2).ravel() + 2e-4

        return cls(centre, np.log(density(figure) / density(ground)).astype(np.float32))

    def odds(self, region: FaceRegion) -> Floats:
        """(H, W): the log odds of the figure, by each pixel's colour alone."""
        return self.ratios[_bins(region.colour - self.centre)]


def _bins(colours: Floats) -> Indices:
    cells = (colours / _BIN + _BINS / 2).clip(0, _BINS - 1).astype(np.int32)
    return (cells[..., 0] * _BINS + cells[..., 1]) * _BINS + cells[..., 2]
