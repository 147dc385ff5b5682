"""Run a MediaPipe model on a square cut from a picture."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import cv2
import numpy as np

from aia_core.ops.arrays import Bytes, Floats
from aia_core.runtime.assets import Asset
from aia_core.runtime.fetch import fetch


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


def normalise_exposure(crop: Bytes) -> Bytes:
    """Lift a dark crop, by up to four times: the models were trained on well-lit pictures."""
    brightest = max(float(np.sort(crop[::6, ::6], axis=None, kind="stable")[-(crop.size // 1800)]), 45.0)
    return crop if brightest >= 180 else cv2.convertScaleAbs(crop, alpha=180 / brightest)


def sigmoid(logit: Floats) -> Floats:
    return 1 / (1 + np.exp(-np.clip(logit, -60, 60)))
