"""Wan's colour drift, measured where the right answer is known: at the anchors."""

import torch
from torch import Tensor

from aia_core.ops.spectrum import masked_mean
from aia_core.types.patch import Layers

_FLOOR = (4 / 255) ** 2  # A face with less variance than this says nothing about contrast.
_MOST_GAIN = 1.5


def correction(anchor: Layers, drawn: Tensor) -> Tensor:
    """(2, 3, 1, 1): the gain and the offset that give Wan's rendition (1, 3, H, W) of an anchor the anchor's colour."""
    both = torch.cat([anchor.rgb, drawn], dim=1)
    mean = masked_mean(both, anchor.face)
    wanted, got = (masked_mean((both - mean).square(), anchor.face) + _FLOOR).split(3, dim=1)
    gain = (wanted / got).sqrt().clamp(1 / _MOST_GAIN, _MOST_GAIN)
    return torch.cat([gain, mean[:, :3] - gain * mean[:, 3:]])
