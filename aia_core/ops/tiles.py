"""Flat tiles: the places where a picture shows its grain and little else."""

import functools

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from aia_core.ops.arrays import Bytes, Floats

TILE = 16
_LATTICE = 22  # Tiles a side at most, so that a 4K frame costs what a small one does.
_LEVELS, _PER_LEVEL = 6, 10


@functools.cache
def detrending() -> Floats:
    """(256, 6): an orthonormal basis of the smooth (quadratic) shading across a flattened tile."""
    y, x = np.indices((TILE, TILE)).reshape(2, -1) - TILE / 2
    return np.linalg.qr(np.stack([x**0, x, y, x * x, x * y, y * y], axis=1))[0].astype(np.float32)


def flat_tiles(rgb: Bytes, other: Bytes, avoid: tuple[slice, slice]) -> Bytes:
    """(2, N, 16, 16, 3): tiles of `rgb` without edges or texture, and the same places in the frame `other`.

    They come from outside `avoid`, and from every level of brightness that has any.
    """
    rows, columns = (np.linspace(0, n - TILE, min(n // TILE, _LATTICE)).astype(int) for n in rgb.shape[:2])
    y, x = (steps.ravel() for steps in np.meshgrid(rows, columns, indexing="ij"))
    clear = (y + TILE <= avoid[0].start) | (y >= avoid[0].stop) | (x + TILE <= avoid[1].start) | (x >= avoid[1].stop)
    if not clear.any():
        return np.zeros((2, 0, TILE, TILE, 3), np.uint8)
    y, x = y[clear], x[clear]
    tiles = sliding_window_view(rgb, (TILE, TILE, 3))[y, x, 0]
    green = tiles[..., 1].reshape(len(tiles), -1).astype(np.float32)
    brightness = green.mean(1)
    green -= brightness[:, None]
    variance = (np.einsum("ij,ij->i", green, green) - np.square(green @ detrending()).sum(1)) / TILE**2
    # Clipped highlights and black bars have lost their grain.
    level = np.where((brightness > 6) & (brightness < 248), brightness * _LEVELS // 256, -1)
    chosen: list[int] = []
    for members in (np.flatnonzero(level == index) for index in range(_LEVELS)):
        if len(members) >= 3:
            # Grain alone gives a tight cluster of variances, and anything else lies above it.
            floor = np.sort(variance[members])[len(members) // 10]
            flat = members[variance[members] <= 1.8 * floor + 0.05]
            chosen += flat[:: -(-len(flat) // _PER_LEVEL)].tolist()
    return np.stack([tiles[chosen], sliding_window_view(other, (TILE, TILE, 3))[y[chosen], x[chosen], 0]])
