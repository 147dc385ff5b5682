"""The watermark's pattern: cosines across the face UV texture, each with a sign drawn from a public key.

Marks that were released must stay detectable, so the key, the size, the bands and the colours never change.
Version 1 always lay mostly in colour. Version 2 lies in brightness alone wherever colour would show.
"""

import functools
import hashlib
import itertools

import numpy as np
from torch import Tensor

from aia_core.ops.arrays import Floats
from aia_core.ops.filters import smoothstep

VERSION = 2
KEY = b"AIA watermark 1"
SIZE = 96
"""The side of the UV texture, in texels."""

EDGES = (5, 10, 16, 23, 32)
"""The limits of the bands, in cycles across the UV texture, which is about one face height."""

COLOURS = np.array([[1, 1, 1], [-0.3, -0.3, 2.33], [1.56, -0.8, 0]], np.float32)
"""The three carriers as RGB: brightness, then blue and red at constant brightness."""

IN_COLOUR, IN_BRIGHTNESS = (1.0, 1.0, 1.0), (2.7, 0.0, 0.0)
"""The mark's two forms, as a factor on each carrier's `amplitudes`."""

# RMS levels, by band and carrier. Coarse brightness is lost in the face's own shading, and codecs drop fine colour.
_STRENGTH = np.array([[0.0, 0.7, 0.5], [0.2, 0.75, 0.75], [0.35, 0.55, 0.6], [0.45, 0.0, 0.0]])
_HIGHEST = 0.22  # Cycles per pixel: below the band that the spectral referee measures.


def signs(key: bytes = KEY) -> Floats:
    """(3, SIZE, SIZE) of ±1: one for each carrier and cosine. SHAKE-256 gives the same stream for ever."""
    stream = np.frombuffer(hashlib.shake_256(key).digest(3 * SIZE * SIZE // 8), np.uint8)
    return np.unpackbits(stream).reshape(3, SIZE, SIZE).astype(np.float32) * 2 - 1


@functools.cache
def cosines(samples: int = SIZE) -> Floats:
    """(SIZE, samples): with C this, `C @ UV texture @ C.T` is the orthonormal DCT, and `C.T @ terms @ C` undoes it."""
    waves = np.cos(np.pi * np.arange(SIZE)[:, None] * (np.arange(samples) + 0.5) / samples) * np.sqrt(2 / SIZE)
    waves[0] /= np.sqrt(2)
    return waves.astype(np.float32)


@functools.cache
def _bands() -> Floats:
    """(bands, SIZE, SIZE): 1 for the terms that belong to each band."""
    doubled = np.square(np.indices((SIZE, SIZE))).sum(0)  # Term k has k / 2 cycles. Whole numbers leave no doubt.
    return np.array([(doubled >= 4 * a * a) & (doubled < 4 * b * b) for a, b in itertools.pairwise(EDGES)], np.float32)


def amplitudes(face: float) -> Floats:
    """(3, SIZE, SIZE): the size of each term, in 8-bit levels, on a face this many pixels tall.

    A small face has no room for the fine bands, so their power goes to the coarse ones.
    """
    low, high = np.array(EDGES[:-1]), np.array(EDGES[1:])
    kept = _STRENGTH * np.clip((max(_HIGHEST * face, EDGES[1]) - low) / (high - low), 0, 1)[:, None]
    power = np.square(COLOURS).mean(1)
    kept *= np.sqrt((np.square(_STRENGTH) @ power).sum() / (np.square(kept) @ power).sum())
    each = kept * SIZE / np.sqrt(_bands().sum((1, 2)))[:, None]
    return np.tensordot(each, _bands(), (0, 0)).astype(np.float32)


def weight(cosine: Tensor) -> Tensor:
    """The mark's strength, by `uv.view_cosine`. Seen edge-on, the pattern would crowd into fine detail."""
    return smoothstep(cosine, 0.25, 0.65)
