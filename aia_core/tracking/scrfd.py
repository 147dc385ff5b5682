"""insightface's SCRFD detector."""

from dataclasses import dataclass

import cv2
import numpy as np

from aia_core.ops.arrays import Bytes
from aia_core.ops.blob import blob
from aia_core.runtime import assets
from aia_core.runtime.sessions import Net, Studio, net
from aia_core.tracking.detect import Detection, strongest

_SIZE = 640
_STRIDES = (8, 16, 32)
_PER_CELL = 2


@dataclass(frozen=True)
class ScrfdDetector(Studio):
    """The graph gives scores, then boxes, then five points, each for the three strides and in units of its stride."""

    net: Net
    threshold: float = 0.5

    def find(self, rgb: Bytes) -> list[Detection]:
        scale = _SIZE / max(rgb.shape[:2])
        height, width = (max(round(side * scale), 1) for side in rgb.shape[:2])
        canvas = np.zeros((_SIZE, _SIZE, 3), np.uint8)
        canvas[:height, :width] = cv2.resize(rgb, (width, height))
        outputs, found = self.net(blob([canvas], 127.5, 128)), []
        for level, stride in enumerate(_STRIDES):
            scores, boxes, points = outputs[level :: len(_STRIDES)]
            for index in np.flatnonzero(scores >= self.threshold):
                cell, unit = np.array(divmod(index // _PER_CELL, _SIZE // stride)[::-1]), stride / scale
                before, after = boxes.reshape(-1, 2, 2)[index]
                centre, side = (cell + (after - before) / 2) * unit, float((before + after).max() * unit)
                marks = (cell + points.reshape(-1, 5, 2)[index]) * unit
                found.append(Detection(float(scores.flat[index]), centre, side, marks))
        return strongest(found)


def build(device: str) -> ScrfdDetector:
    return ScrfdDetector(net(assets.SCRFD, device))
