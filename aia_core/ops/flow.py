"""Dense optical flow between two small pictures, on the CPU."""

import cv2
import numpy as np

from aia_core.ops.arrays import Bytes, Floats


def flow_between(first: Bytes, second: Bytes) -> Floats:
    """(H, W, 2): how far each pixel of `first` has moved in `second`, in x and y."""
    search = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
    search.setFinestScale(0)
    return search.calc(cv2.cvtColor(first, cv2.COLOR_RGB2GRAY), cv2.cvtColor(second, cv2.COLOR_RGB2GRAY), None)


def pulled(second: Bytes, flow: Floats) -> Floats:
    """`second` moved back along the flow, to line up with the first picture. Floats in 0..255."""
    rows, columns = np.indices(flow.shape[:2], np.float32)
    x, y = columns + flow[..., 0], rows + flow[..., 1]
    return cv2.remap(second.astype(np.float32), x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
