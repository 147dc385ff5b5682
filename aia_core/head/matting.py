"""Soft outlines: grow and shrink masks, and find the alpha of hair from a coarse mask."""

import cv2
import numpy as np
import torch
from torch import Tensor

from aia_core.ops.convert import from_floats
from aia_core.ops.distance import distance_to_zero
from aia_core.ops.filters import fill, narrow_blur, resize, smoothstep


def distance_to(mask: Tensor, *, outside: bool = True, inside: bool = True) -> Tensor:
    """(1, 1, H, W): pixels to the mask's outline, positive outside it and negative inside. A side left out is 0."""
    solid = (mask[0, 0] > 0.5).cpu().numpy().astype(np.uint8)
    signed = (distance_to_zero(1 - solid) if outside else 0) - (distance_to_zero(solid) if inside else 0)
    return torch.as_tensor(signed, device=mask.device).clamp_(-1e4, 1e4)[None, None]


def grown(mask: Tensor, by: float, feather: float = 1.0) -> Tensor:
    """Solid out to `by` pixels beyond the mask, and gone `feather` further. A negative `by` shrinks it."""
    return smoothstep(distance_to(mask, outside=by + feather > 0, inside=by < 0), by + feather, by)


def joined_to(seed: Tensor, mask: Tensor) -> Tensor:
    """The pieces of `mask` that touch `seed`."""
    labels = cv2.connectedComponents((mask[0, 0] > 0.5).byte().cpu().numpy(), connectivity=4)[1]
    touched = np.unique(labels[(seed[0, 0] > 0.5).cpu().numpy()])
    return from_floats(np.isin(labels, touched[touched > 0]).astype(np.float32), mask.device)[None, None]


def soft(image: Tensor, sigma: float) -> Tensor:
    """A blur, worked out on a smaller picture when it is wide."""
    height, width = image.shape[2:]
    step = max(1.0, sigma / 2)
    small = resize(image, max(round(height / step), 1), max(round(width / step), 1))
    return resize(narrow_blur(small, sigma / step), height, width)


def alpha_of(rgb: Tensor, coarse: Tensor, band: float) -> Tensor:
    """Within `band` pixels of a coarse mask's outline, each pixel is placed between the colours on either side.

    Where those colours are too alike to tell, the coarse mask stands.
    """
    away = distance_to(coarse)
    front, back = fill(rgb, (away < -band).float()), fill(rgb, (away > band).float())
    contrast = (front - back).square().sum(1, keepdim=True)
    along = ((rgb - back) * (front - back)).sum(1, keepdim=True) / contrast.clamp_min(1e-5)
    prior = smoothstep(away, band / 4, -band / 2)
    # A busy background differs from its own mean by itself, which would pass for hair.
    outside = ((away > band) & (away < 3 * band)).float()
    clutter = fill((rgb - soft(back, band)).square().sum(1, keepdim=True), outside)
    sure = smoothstep(soft(contrast / (0.012 + 6 * clutter), band / 3), 0.3, 2.0)
    alpha = torch.lerp(prior, smoothstep(along, 0.08, 0.8), sure)
    # The dark between strands can match a dark background, and would leave holes just inside the edge.
    closed = grown(grown(alpha, band / 2), -0.75 * band, band / 4)
    alpha = soft(torch.maximum(alpha, closed * smoothstep(away, band / 3, -band / 4)), 0.6)
    return torch.maximum(alpha * smoothstep(away, band, band / 3), smoothstep(away, -band / 3, -band))


def unmixed(rgb: Tensor, alpha: Tensor) -> Tensor:
    """The foreground's own colour: without the old background that shows through its edge."""
    front, back = fill(rgb, smoothstep(alpha, 0.9, 1.0)), fill(rgb, smoothstep(alpha, 0.02, 0.0))
    return (front + smoothstep(alpha, 0.2, 0.95) * (rgb - torch.lerp(back, front, alpha))).clamp(0, 1)
