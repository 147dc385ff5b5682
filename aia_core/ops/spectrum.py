"""Split pictures by spatial frequency. Frequencies are in cycles per pixel, 0 to 0.5 along an axis."""

import math

import torch
from torch import Tensor

from aia_core.runtime.cache import device_cache

_HIGHEST_CUTOFF = 0.3  # A small face would otherwise have no top band at all.


def cutoff_for(cycles: float, face: float) -> float:
    """A cutoff in cycles per face height, as a frequency for a face this many pixels tall."""
    return min(round(cycles / face, 3), _HIGHEST_CUTOFF)


@device_cache(maxsize=16)
def frequencies(height: int, width: int, device: torch.device) -> Tensor:
    """(H, W // 2 + 1): the radial frequency of each term of `rfft2`."""
    return torch.hypot(torch.fft.fftfreq(height, device=device)[:, None], torch.fft.rfftfreq(width, device=device))


def passed(frequency: Tensor, cutoff: float | Tensor) -> Tensor:
    """The top band's gain: a half at the cutoff, and steep, but smooth enough not to ring."""
    ratio = (frequency / cutoff).clamp(0.1, 1.4).square()
    return 1 - torch.exp(-math.log(2) * ratio.square().square() * ratio)


def top_band(image: Tensor, cutoffs: list[float]) -> Tensor:
    """What lies above each picture's cutoff in (B, C, H, W)."""
    height, width = image.shape[2:]
    gains = passed(frequencies(height, width, image.device), image.new_tensor(cutoffs).view(-1, 1, 1))
    # One picture at a time stays in a CPU's cache, which nearly halves the time.
    terms = (torch.fft.rfft2(picture).mul_(gain) for picture, gain in zip(image, gains, strict=True))
    return torch.stack([torch.fft.irfft2(each, s=(height, width)) for each in terms])


def masked_mean(values: Tensor, mask: Tensor) -> Tensor:
    """(B, C, 1, 1)."""
    return (values * mask).sum((2, 3), keepdim=True) / mask.sum((2, 3), keepdim=True).clamp_min(1e-6)
