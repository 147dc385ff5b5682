"""Blurs, ramps and fills on (B, C, H, W) tensors."""

import functools
import math

import torch
from torch import Tensor
from torch.nn import functional

from aia_core.runtime.cache import device_cache


@device_cache(maxsize=64)
def _gaussian_matrix(size: int, sigma: float, device: torch.device) -> Tensor:
    steps = torch.arange(size, device=device)
    weights = torch.exp(-0.5 * ((steps[:, None] - steps) / sigma).clamp(-6, 6) ** 2)
    return weights / weights.sum(1, keepdim=True)


def blur(image: Tensor, sigma: float) -> Tensor:
    """A Gaussian blur whose cost does not grow with `sigma`, for wide blurs of small pictures."""
    height, width = image.shape[2:]
    return _gaussian_matrix(height, sigma, image.device) @ image @ _gaussian_matrix(width, sigma, image.device).T


def narrow_blur(image: Tensor, sigma: float) -> Tensor:
    """A Gaussian blur whose cost grows only with the area, for narrow blurs of large pictures."""
    reach = math.ceil(3 * sigma)
    weights = [math.exp(-0.5 * (step / sigma) ** 2) for step in range(-reach, reach + 1)]
    for axis, padding in ((2, (0, 0, reach, reach)), (3, (reach, reach, 0, 0))):
        padded, image = functional.pad(image, padding, "replicate"), torch.zeros_like(image)
        for first, weight in enumerate(weights):
            image.add_(padded.narrow(axis, first, image.shape[axis]), alpha=weight / sum(weights))
    return image


def weighted_blur(image: Tensor, weight: Tensor, sigma: float, prior: float = 1e-4) -> Tensor:
    """The local mean of `image` where `weight` (B, 1, H, W) is high; the overall mean where it falls below `prior`."""
    weighted = image * weight
    overall = weighted.mean((2, 3), keepdim=True) / weight.mean((2, 3), keepdim=True).clamp_min(1e-8)
    return (blur(weighted, sigma) + prior * overall) / (blur(weight, sigma) + prior)


def resize(image: Tensor, height: int, width: int) -> Tensor:
    """Bilinear, and free of aliasing when it shrinks. A picture that has the size already is not copied."""
    if (height, width) == image.shape[2:]:
        return image
    shrinks = height < image.shape[2]
    return functional.interpolate(image, (height, width), mode="bilinear", antialias=shrinks)


def reduced(image: Tensor, height: int, width: int) -> Tensor:
    """`resize` to a much smaller size, in half the time, for a picture that will be blurred: it aliases a little."""
    while image.shape[2] >= 2 * height and image.shape[3] >= 2 * width:
        image = functional.interpolate(image, (image.shape[2] // 2, image.shape[3] // 2), mode="bilinear")
    return resize(image, height, width)


def pooled(image: Tensor, factor: int) -> Tensor:
    """`avg_pool2d`, which on a CPU takes several times as long."""
    height, width = (side // factor * factor for side in image.shape[2:])
    rows = functools.reduce(torch.add, (image[:, :, first:height:factor] for first in range(factor)))
    return functools.reduce(torch.add, (rows[..., first:width:factor] for first in range(factor))) / factor**2


def gradient(image: Tensor) -> tuple[Tensor, Tensor]:
    """Sobel's slopes, across and down. As a convolution of single planes it takes several times as long on a CPU."""
    padded = functional.pad(image / 8, (1, 1, 1, 1), "replicate")
    across, down = padded[..., 2:] - padded[..., :-2], padded[..., 2:, :] - padded[..., :-2, :]
    return (
        (across[..., :-2, :] + across[..., 2:, :]).add_(across[..., 1:-1, :], alpha=2),
        (down[..., :-2] + down[..., 2:]).add_(down[..., 1:-1], alpha=2),
    )


def smoothstep(value: Tensor, zero: float, one: float) -> Tensor:
    """A smooth step from 0, where `value` is `zero`, to 1, where it is `one`."""
    along = (value - zero).mul_(1 / (one - zero)).clamp_(0, 1)
    return torch.rsub(along, 3, alpha=2).mul_(along).mul_(along)


def fill(image: Tensor, weight: Tensor) -> Tensor:
    """Keep `image` where `weight` (B, 1, H, W) is 1, and spread its colours smoothly into where it is 0."""
    if max(image.shape[2:]) == 1:
        return image
    coarse_weight = functional.avg_pool2d(weight, 2, ceil_mode=True)
    coarse = functional.avg_pool2d(image * weight, 2, ceil_mode=True) / coarse_weight.clamp_min(1e-8)
    return torch.lerp(resize(fill(coarse, (coarse_weight * 2).clamp(max=1)), *image.shape[2:]), image, weight)
