"""SFace as a face encoder."""

from collections.abc import Sequence
from dataclasses import dataclass

from torch import Tensor
from torch.nn import functional

from aia_core.geometry.align import ENCODER_TEMPLATE, five_point_box
from aia_core.geometry.rotated_box import RotatedBox
from aia_core.ops.arrays import Bytes, Floats
from aia_core.ops.convert import in_batches
from aia_core.runtime import assets
from aia_core.runtime.fetch import fetch
from aia_core.runtime.sface_network import descriptors

_BATCH = 4  # The early layers of a larger batch do not fit a CPU's cache.


@dataclass(frozen=True)
class SFaceEncoder:
    """The default referee, and what tells people apart. docs/tuning.md and docs/tracking.md give its figures."""

    device: str = "cpu"
    name: str = "sface"
    tau: float = 0.42
    same_person: float = 0.6
    pose_allowance: float = 0.25
    size: int = 112
    models: tuple[assets.Asset, ...] = (assets.SFACE,)

    def crop_box(self, mesh: Floats) -> RotatedBox:
        return five_point_box(mesh, ENCODER_TEMPLATE)

    def forward(self, chips: Tensor) -> Tensor:
        """(N, 3, 112, 112) RGB in 0..255 as (N, 128) descriptors, not normalised."""
        return descriptors(chips)

    def features(self, chips: Tensor) -> Tensor:
        return functional.normalize(self.forward(chips))

    def embed(self, chips: Sequence[Bytes]) -> Floats:
        return in_batches(self.features, chips, _BATCH, self.device)


def build(device: str) -> SFaceEncoder:
    fetch(assets.SFACE)
    return SFaceEncoder(device)
