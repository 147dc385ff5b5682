"""Transfer functions: between the values that a clip stores and the display values in which a face is made.

Every array is (H, W, 3). Stored values are 16-bit codes, or light itself for `LINEAR`. Light has BT.709 primaries and 1
for white. Display values run from 0 to 1.
"""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from aia_core.ops.arrays import Floats

WHITE = 65535

_REFERENCE_WHITE, _PEAK = 203.0, 1000.0  # cd/m², ITU-R BT.2408
_KNEE = 0.6  # Light below this share of reference white, which takes in skin, is left as it is.
_LUMA_2020 = np.array([0.2627, 0.6780, 0.0593], np.float32)
_2020_TO_709 = np.array([[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]], "f4")
_CODES = np.linspace(0, 1, WHITE + 1)

_Curve = Callable[[NDArray[Any]], Floats]


def _srgb(light: Floats) -> Floats:
    light = np.nan_to_num(light).clip(0, 1)
    return np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)


def _from_srgb(shown: Floats) -> Floats:
    return np.where(shown <= 0.04045, shown / 12.92, ((shown + 0.055) / 1.055) ** 2.4)


def _tone_mapped(light: Floats) -> Floats:
    light = np.maximum(light, 0)
    peak = np.maximum(light.max(axis=2, keepdims=True), _KNEE)
    return (light * ((1 - (1 - _KNEE) ** 2 / (peak + 1 - 2 * _KNEE)) / peak)) ** (1 / 2.4)


def _from_tone_mapped(shown: Floats) -> Floats:
    """It stops at a usual display's peak, because near white one 8-bit level stands for any amount of light."""
    light = shown**2.4
    peak = np.maximum(light.max(axis=2, keepdims=True), _KNEE)
    wanted = (1 - _KNEE) ** 2 / np.maximum(1 - peak, 1e-6) + 2 * _KNEE - 1
    return light * (np.minimum(wanted, _PEAK / _REFERENCE_WHITE) / peak)


@functools.cache
def _table(name: str) -> Floats:
    """For each code: cd/m² for PQ and scene light for HLG (ITU-R BT.2100), and light for Kodak's Cineon curve."""
    if name == "PQ":
        root = _CODES ** (1 / 78.84375)
        light = 10000 * (np.maximum(root - 0.8359375, 0) / (18.8515625 - 18.6875 * root)) ** (1 / 0.1593017578125)
    elif name == "HLG":
        light = np.where(_CODES <= 0.5, _CODES**2 / 3, (np.exp((_CODES - 0.55991073) / 0.17883277) + 0.28466892) / 12)
    else:
        black = 10 ** ((95 - 685) / 300)
        light = (10 ** ((_CODES * 1023 - 685) / 300) - black) / (1 - black)
    return np.asarray(light, np.float32)


def _code_of(name: str, light: Floats) -> Floats:
    return np.asarray(np.interp(light, _table(name), _CODES * WHITE), np.float32)


def _hdr_light(name: str, codes: NDArray[Any]) -> Floats:
    light = _table(name)[codes]
    if name == "HLG":
        light *= _PEAK * (light @ _LUMA_2020)[..., None] ** 0.2
    return light @ _2020_TO_709.T / _REFERENCE_WHITE


def _hdr_codes(name: str, light: Floats) -> Floats:
    light = np.maximum(light @ np.linalg.inv(_2020_TO_709).T * _REFERENCE_WHITE, 0)
    if name == "HLG":
        light = light / _PEAK / np.maximum(light @ _LUMA_2020 / _PEAK, 1e-9)[..., None] ** (1 / 6)
    return _code_of(name, light)


def _floats(values: NDArray[Any]) -> Floats:
    return np.asarray(values, np.float32)


@dataclass(frozen=True)
class Transfer:
    """
    Attributes:
        assumption: How such a plate is shown to the face's engines, as the certificate states it.
        light, codes: From stored values to light, and back.
        shown, unshown: From light to display values, and back.
        tag: The transfer function's number in ITU-T H.273, which FFmpeg and PNG use, if it is HDR.
    """

    name: str
    assumption: str
    light: _Curve
    codes: _Curve
    shown: _Curve = _srgb
    unshown: _Curve = _from_srgb
    tag: int | None = None

    def to_display(self, stored: NDArray[Any]) -> Floats:
        return self.shown(self.light(stored))

    def from_display(self, shown: Floats) -> Floats:
        return self.codes(self.unshown(shown))


def _hdr(name: str, tag: int) -> Transfer:
    curves = functools.partial(_hdr_light, name), functools.partial(_hdr_codes, name), _tone_mapped, _from_tone_mapped
    return Transfer(name, f"{name} with BT.2020 primaries, tone-mapped to BT.709 with white at 203 cd/m²", *curves, tag)


DISPLAY = Transfer(
    "display",
    "display values, sRGB or BT.709, as they are stored",
    lambda codes: _from_srgb(_floats(codes) / WHITE),
    lambda light: _srgb(light) * WHITE,
)
LINEAR = Transfer(
    "scene-linear", "scene-linear with BT.709 primaries and white at 1, seen through the sRGB curve", _floats, _floats
)
LOG = Transfer(
    "Cineon log",
    "Cineon log with black at 95 and white at 685, seen through the sRGB curve",
    lambda codes: _table("log")[codes],
    functools.partial(_code_of, "log"),
)
PQ, HLG = _hdr("PQ", 16), _hdr("HLG", 18)


def transfer_tagged(tag: int) -> Transfer:
    return {PQ.tag: PQ, HLG.tag: HLG}.get(tag, DISPLAY)
