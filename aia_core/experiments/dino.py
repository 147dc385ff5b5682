"""DINOv2 as a judge of faces. It is no face encoder, and no part of a mint has seen it."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from aia_core.geometry.rotated_box import RotatedBox
from aia_core.ops.arrays import Bytes, Floats
from aia_core.ops.convert import from_bytes
from aia_core.runtime.assets import Asset
from aia_core.runtime.hub import snapshot
from aia_core.runtime.libraries import require
from aia_core.types.encoder import Encoder

MODEL = "facebook/dinov2-small"

_MEAN, _SPREAD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


@dataclass(frozen=True)
class Dino:
    """It looks at the same crop as `cropper`. It never gates a frame, so it has no calibrated thresholds."""

    cropper: Encoder
    device: str
    name: str = "DINOv2"
    size: int = 112
    tau: float = 0.0
    same_person: float = 1.0
    pose_allowance: float = 2.0  # Any photos will do.
    models: tuple[Asset, ...] = ()

    def __post_init__(self) -> None:
        _model(self.device)

    def crop_box(self, mesh: Floats) -> RotatedBox:
        return self.cropper.crop_box(mesh)

    def embed(self, chips: Sequence[Bytes]) -> Floats:
        rgb = from_bytes([np.ascontiguousarray(chip.transpose(2, 0, 1)) for chip in chips], self.device)
        mean, spread = (rgb.new_tensor(values).view(3, 1, 1) for values in (_MEAN, _SPREAD))
        with torch.inference_mode():
            features = _model(self.device)((rgb - mean) / spread).pooler_output
        return torch.nn.functional.normalize(features).cpu().numpy()


@functools.cache
def _model(device: str) -> Any:
    require("an experiment without --held-out", "transformers")
    from transformers import Dinov2Model
    from transformers.utils.logging import disable_progress_bar

    disable_progress_bar()  # type: ignore[no-untyped-call]
    folder = snapshot(MODEL, ("config.json", "model.safetensors"), "name another judge with --held-out")
    model: Any = Dinov2Model.from_pretrained(folder)
    return model.to(device).eval()
