"""Run a MediaPipe model in LiteRT."""

import threading
import zipfile

import cv2
import numpy as np

from aia_core.ops.arrays import Bytes, Floats
from aia_core.runtime.assets import Asset
from aia_core.runtime.fetch import fetch
from aia_core.runtime.host import quiet_stderr


class Model:
    """One TFLite model with a single input. It holds its input between calls: use `model`."""

    def __init__(self, asset: Asset, member: str = "") -> None:
        from ai_edge_litert.interpreter import Interpreter

        content = (zipfile.Path(fetch(asset), member) if member else fetch(asset)).read_bytes()
        with quiet_stderr():  # LiteRT announces its delegate there.
            self._interpreter = Interpreter(model_content=content, num_threads=1)
            self._interpreter.allocate_tensors()
        (self._input,) = self._interpreter.get_input_details()
        self._outputs = [output["index"] for output in self._interpreter.get_output_details()]
        self.size = int(self._input["shape"][1])

    def __call__(self, crop: Bytes, black: float = 0.0) -> list[Floats]:
        """Run on a crop, scaled so that its levels go from `black` to 1."""
        return self.run(crop[None] * np.float32((1 - black) / 255) + np.float32(black))

    def run(self, values: Floats) -> list[Floats]:
        self._interpreter.set_tensor(self._input["index"], values)
        self._interpreter.invoke()
        return [self._interpreter.get_tensor(index) for index in self._outputs]


_own, _loading = threading.local(), threading.Lock()


def model(asset: Asset, member: str = "") -> Model:
    """The calling thread's own copy. `member` names one model of a bundle."""
    if not hasattr(_own, asset.name + member):
        with _loading:
            setattr(_own, asset.name + member, Model(asset, member))
    return getattr(_own, asset.name + member)


def normalise_exposure(crop: Bytes) -> Bytes:
    """Lift a dark crop, by up to four times: the models were trained on well-lit pictures."""
    brightest = max(float(np.sort(crop[::6, ::6], axis=None, kind="stable")[-(crop.size // 1800)]), 45.0)
    return crop if brightest >= 180 else cv2.convertScaleAbs(crop, alpha=180 / brightest)


def sigmoid(logit: Floats) -> Floats:
    return 1 / (1 + np.exp(-np.clip(logit, -60, 60)))
