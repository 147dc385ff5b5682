"""Tell a black-and-white or toned picture from one in colour."""

import numpy as np

from aia_core.ops.arrays import Bytes

_STRAY = 1.0  # Levels. Rounding and a codec leave less than this.


def is_monochrome(rgb: Bytes) -> bool:
    """Whether the colour in (H, W, 3) follows from its brightness alone, as with grey or sepia."""
    step = max(min(rgb.shape[:2]) // 48, 1)
    pixels = rgb[::step, ::step].reshape(-1, 3).astype(np.float32)
    grey = pixels.mean(1, keepdims=True)
    powers = (grey / 255) ** np.arange(4)
    stray = pixels - powers @ np.linalg.lstsq(powers, pixels, rcond=None)[0]
    return bool(np.sqrt(np.square(stray).mean()) < _STRAY)
