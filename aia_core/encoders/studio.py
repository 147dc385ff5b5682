"""The studio encoders. All take insightface's aligned 112² RGB chip."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from torch import Tensor
from torch.nn import functional

from aia_core.geometry.align import ENCODER_TEMPLATE, five_point_box
from aia_core.geometry.rotated_box import RotatedBox
from aia_core.ops.arrays import Bytes, Floats
from aia_core.ops.blob import blob
from aia_core.runtime import assets, onnx_torch
from aia_core.runtime.sessions import Net, Studio, net


@dataclass(frozen=True)
class StudioEncoder(Studio):
    """The thresholds are starting points, not calibrated on mints: docs/models.md says where they come from."""

    net: Net
    name: str
    tau: float = 0.5
    same_person: float = 0.3
    pose_allowance: float = 0.07
    centre: float = 127.5
    spread: float = 127.5
    size: int = 112

    def crop_box(self, mesh: Floats) -> RotatedBox:
        return five_point_box(mesh, ENCODER_TEMPLATE)

    def features(self, chips: Tensor) -> Tensor:
        return functional.normalize(
            onnx_torch.network(self.net.file, chips.device)((chips - self.centre) / self.spread)
        )

    def embed(self, chips: Sequence[Bytes]) -> Floats:
        described = self.net(blob(chips, self.centre, self.spread))[0]
        return np.asarray(described / np.linalg.norm(described, axis=1, keepdims=True))


def arcface(device: str) -> StudioEncoder:
    return StudioEncoder(net(assets.ARCFACE, device), "arcface")


def auraface(device: str) -> StudioEncoder:
    return StudioEncoder(net(assets.AURAFACE, device), "auraface")


def sface_full(device: str) -> StudioEncoder:
    """SFace before quantisation. Its graph scales the pixels itself."""
    return StudioEncoder(net(assets.SFACE_FULL, device), "sface", centre=0, spread=1)
