"""Randomised anchor sets (section 3.1)."""

import numpy as np
from numpy.typing import NDArray

COUNTS = np.arange(2, 9)
BOTH_ENDS = 0.9


def anchor_set(length: int, random: np.random.Generator) -> NDArray[np.int64]:
    """Sorted frames of a video of 8 or more. A count of k is drawn in proportion to 1 / k.

    Nine sets in ten have both ends. All other anchors fall anywhere, with equal chances.
    """
    count = random.choice(COUNTS, p=1 / COUNTS / (1 / COUNTS).sum())
    if random.random() < BOTH_ENDS:
        return np.sort([0, length - 1, *1 + random.choice(length - 2, count - 2, replace=False)])
    return np.sort(random.choice(length, count, replace=False))
