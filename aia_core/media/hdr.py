"""HLG and PQ video, tone-mapped to BT.709 so that it does not come out washed out."""

import functools

import av
import numpy as np

from aia_core.ops.arrays import Bytes, Floats

TRANSFERS = {16: "PQ", 18: "HLG"}
"""FFmpeg's codes for the two HDR transfer functions."""

_REFERENCE_WHITE = 203.0  # cd/m², ITU-R BT.2408
_KNEE = 0.6  # Light below this share of reference white, which takes in skin, is left as it is.
_LUMA_2020 = np.array([0.2627, 0.6780, 0.0593], np.float32)
_2020_TO_709 = np.array([[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]], "f4")


@functools.cache
def _linear(transfer: str) -> Floats:
    """ITU-R BT.2100 for each 16-bit code: cd/m² for PQ, scene light in 0..1 for HLG."""
    code = np.linspace(0, 1, 2**16)
    if transfer == "PQ":
        root = code ** (1 / 78.84375)
        light = 10000 * (np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)) ** (1 / 0.1593017578125)
    else:
        light = np.where(code <= 0.5, code**2 / 3, (np.exp((code - 0.55991073) / 0.17883277) + 0.28466892) / 12)
    return np.asarray(light, np.float32)


def tone_map(picture: av.VideoFrame) -> Bytes:
    """An HDR frame as (H, W, 3) BT.709 RGB."""
    transfer = TRANSFERS[picture.color_trc]
    light = _linear(transfer)[np.asarray(picture.to_ndarray(format="rgb48le"), np.uint16)]
    if transfer == "HLG":
        light *= 1000 * (light @ _LUMA_2020)[..., None] ** 0.2
    light = np.maximum(light @ _2020_TO_709.T / _REFERENCE_WHITE, 0)
    peak = np.maximum(light.max(axis=2, keepdims=True), _KNEE)
    light *= (1 - (1 - _KNEE) ** 2 / (peak + 1 - 2 * _KNEE)) / peak
    return np.asarray((light ** (1 / 2.4) * 255).round(), np.uint8)
