"""The Fréchet distance behind FID and FVD."""

from collections.abc import Sequence

import numpy as np

from aia_core.ops.arrays import Floats


def frechet(first: Floats | Sequence[Floats], second: Floats | Sequence[Floats]) -> float:
    """The squared distance between Gaussians fitted to two sets of features, (N, D). NaN if either has under two."""
    if min(len(first), len(second)) < 2:
        return float("nan")
    sets = [np.array(rows, np.float64) for rows in (first, second)]
    a, b = ((rows - rows.mean(0)) / np.sqrt(len(rows) - 1) for rows in sets)
    # The trace of the root of the covariances' product is a nuclear norm, and QR keeps its matrix small.
    shared = np.linalg.norm(np.linalg.qr(a)[1] @ np.linalg.qr(b)[1].T, "nuc")
    return float(np.square(sets[0].mean(0) - sets[1].mean(0)).sum() + (a**2).sum() + (b**2).sum() - 2 * shared)
