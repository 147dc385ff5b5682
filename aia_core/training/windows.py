"""The stretch of a shot that makes one training example."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from aia_core.settings import RANGES
from aia_core.synthesizers.wan.passes import STRIDE

SHORTEST = int(RANGES["length"][0])

_FULL = 0.75  # The others are shorter, as the spans are that the loop makes again.
_ZOOM, _GAIN, _TINT = 0.15, 0.25, 0.08


def window(frames: int, longest: int, random: np.random.Generator) -> slice:
    """4n + 1 of a shot's frames."""
    lengths = range(SHORTEST, min(frames, longest) + 1, STRIDE)
    length = lengths[-1] if random.random() < _FULL else int(random.choice(lengths))
    first = int(random.integers(frames - length + 1))
    return slice(first, first + length)


def filled(video: Tensor, length: int) -> Tensor:
    """With blank frames after it, so that examples can be stacked."""
    return torch.cat([video, video.new_zeros(length - len(video), *video.shape[1:])])


def varied(pictures: Tensor, poses: Tensor, random: np.random.Generator) -> tuple[Tensor, Tensor]:
    """Both (T, 3, H, W) bytes, mirrored, zoomed and tinted, so that it pays to read the anchors and not to remember."""
    height, width = pictures.shape[2:]
    kept = 1 - _ZOOM * random.random()
    top, left = (int(random.integers(side - round(side * kept) + 1)) for side in (height, width))
    both = torch.cat([pictures, poses])[..., top : top + round(height * kept), left : left + round(width * kept)]
    both = functional.interpolate(both.flip(3) if random.random() < 0.5 else both, (height, width), mode="bilinear")
    gains = np.exp(random.uniform(-_GAIN, _GAIN) + random.uniform(-_TINT, _TINT, (3, 1, 1)))
    return (both[: len(pictures)] * torch.tensor(gains).float()).clamp(0, 255).byte(), both[len(pictures) :]
