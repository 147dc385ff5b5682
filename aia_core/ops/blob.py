"""Pictures as the networks take them."""

from collections.abc import Sequence

import numpy as np

from aia_core.ops.arrays import Bytes, Floats

IMAGENET = ((123.675, 116.28, 103.53), (58.395, 57.12, 57.375))

Levels = float | Sequence[float]


def blob(pictures: Sequence[Bytes] | Bytes, centre: Levels, spread: Levels) -> Floats:
    """(N, H, W, 3) pictures as (N, 3, H, W), less `centre` and over `spread`, both in levels of 0..255."""
    scaled = (np.asarray(pictures) - np.asarray(centre, np.float32)) / np.asarray(spread, np.float32)
    return np.ascontiguousarray(scaled.transpose(0, 3, 1, 2))
