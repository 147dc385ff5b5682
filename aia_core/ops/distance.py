"""Distance fields, on the CPU."""

import cv2
import numpy as np

from aia_core.ops.arrays import Bytes, Floats


def distance_to_zero(mask: Bytes) -> Floats:
    """(H, W): each pixel's distance from the nearest 0 in `mask`. Very large if there is none.

    OpenCV's last bits depend on its thread count and on where the array lies in memory, which would keep a seed from
    repeating a mint. A squared distance is a whole number, so rounding it takes that away.
    """
    distance = cv2.distanceTransform(mask, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    np.square(np.minimum(distance, 1e6, out=distance), out=distance)
    return np.sqrt(np.rint(distance, out=distance), out=distance)
