"""Names for the NumPy arrays that cross module boundaries."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]
"""Pixels, 0..255. Pictures are (H, W, 3) RGB unless a docstring says otherwise."""

Floats = NDArray[np.floating[Any]]
Indices = NDArray[np.integer[Any]]
