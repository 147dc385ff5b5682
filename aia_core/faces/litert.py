"""Run a MediaPipe model on a square cut from a picture."""

import math
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import cv2
import numpy as np

from aia_core.arrays import Bytes, Floats
from aia_core.assets import Asset
from aia_core.fetch import fetch


@dataclass(frozen=True)
class Square:
    """A square of a picture: its centre and side in pixels, and its clockwise turn in radians."""

    x: float
    y: float
    side: float
    angle: float = 0.0

    def to_picture(self, points: Floats) -> Floats:
        """Map (..., 2) points, which run from 0 to 1 across the square, to the picture's pixels."""
        cos, sin = math.cos(self.angle) * self.side, math.sin(self.angle) * self.side
        return (points - 0.5) @ np.array([[cos, sin], [-sin, cos]]) + (self.x, self.y)

    def cut(self, rgb: Bytes, size: int, border: int = cv2.BORDER_CONSTANT) -> Bytes:
        """The square's content, upright, as (size, size, 3)."""
        corners = self.to_picture(np.array([[0.0, 0], [1, 0], [0, 1], [1, 1]]))
        factor = int(self.side / size + 0.25)
        if factor > 1:  # Average first: bilinear sampling alone would alias a large face.
            left, top = np.maximum(corners.min(0).astype(int) - 2 * factor, 0)
            right, bottom = np.maximum(corners.max(0).astype(int) + 2 * factor, 0)
            if min(rgb[top:bottom, left:right].shape[:2]) >= factor:
                scale = 1 / factor
                rgb = cv2.resize(rgb[top:bottom, left:right], None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
                corners = (corners - (left, top)) * scale
        across, down = (corners[1:3] - corners[0]) / size
        matrix = np.stack([across, down, corners[0] + (across + down) / 2 - 0.5], axis=1)
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(rgb, matrix, (size, size), flags=flags, borderMode=border)


@contextmanager
def _quiet() -> Iterator[None]:
    """LiteRT announces its delegate on the C library's standard error, where it would pass for an error line."""
    sys.stderr.flush()
    kept = os.dup(2)
    with open(os.devnull, "w") as nowhere:
        os.dup2(nowhere.fileno(), 2)
    try:
        yield
    finally:
        os.dup2(kept, 2)
        os.close(kept)


class Model:
    """One TFLite model with a single (1, size, size, 3) input. It holds its input between calls: use `model`."""

    def __init__(self, asset: Asset) -> None:
        from ai_edge_litert.interpreter import Interpreter

        content = fetch(asset).read_bytes()
        with _quiet():
            self._interpreter = Interpreter(model_content=content, num_threads=1)
            self._interpreter.allocate_tensors()
        (self._input,) = self._interpreter.get_input_details()
        self._outputs = [output["index"] for output in self._interpreter.get_output_details()]
        self.size = int(self._input["shape"][1])

    def __call__(self, crop: Bytes, black: float = 0.0) -> list[Floats]:
        """Run on a crop, scaled so that its levels go from `black` to 1."""
        scaled = crop[None] * np.float32((1 - black) / 255) + np.float32(black)
        self._interpreter.set_tensor(self._input["index"], scaled)
        self._interpreter.invoke()
        return [self._interpreter.get_tensor(index) for index in self._outputs]


_own, _loading = threading.local(), threading.Lock()


def model(asset: Asset) -> Model:
    """The calling thread's own copy."""
    if not hasattr(_own, asset.name):
        with _loading:
            setattr(_own, asset.name, Model(asset))
    return getattr(_own, asset.name)


def brightened(crop: Bytes) -> Bytes:
    """Lift a dark crop, by up to four times: the models were trained on well-lit pictures."""
    brightest = max(float(np.sort(crop[::6, ::6], axis=None, kind="stable")[-(crop.size // 1800)]), 45.0)
    return crop if brightest >= 180 else cv2.convertScaleAbs(crop, alpha=180 / brightest)


def sigmoid(logit: Floats) -> Floats:
    return 1 / (1 + np.exp(-np.clip(logit, -60, 60)))
