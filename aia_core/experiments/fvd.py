"""Fréchet Video Distance, on face crops, where the I3D weights are on this machine."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from aia_core.errors import MissingAssetError
from aia_core.ops.arrays import Bytes, Floats
from aia_core.runtime.assets import Asset
from aia_core.runtime.fetch import locate

I3D = Asset("i3d_torchscript.pt", "FVD in experiments e3 and e4", "as published with the file", "")
"""StyleGAN-V's export. TorchScript is code and this file has no published hash, so it is never downloaded."""

SIDE, FRAMES = 224, 16


def features(crops: Sequence[Bytes], device: str) -> list[Floats]:
    """Of each run of 16 among crops of (224, 224, 3). There are none without the weights."""
    if not (file := locate(I3D)):
        return []
    found = []
    for first in range(0, len(crops) - FRAMES + 1, FRAMES):
        video = torch.tensor(np.stack(crops[first : first + FRAMES]), device=device).permute(3, 0, 1, 2)[None]
        with torch.no_grad():
            seen = _model(file, device)(
                video.contiguous() / 127.5 - 1, rescale=False, resize=False, return_features=True
            )
        found.append(seen[0].cpu().numpy())
    return found


@functools.cache
def _model(file: Path, device: str) -> Any:
    try:
        return torch.jit.load(file, map_location=device).eval()
    except (RuntimeError, ValueError) as error:
        raise MissingAssetError(f"{file} cannot be loaded as TorchScript; replace it, or remove it") from error
