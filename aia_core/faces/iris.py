"""Give the real eyes, which carry the gaze, the colour of the new face's."""

import torch
from torch import Tensor
from torch.nn import functional

from aia_core.faces.light import BLACK
from aia_core.pixels.filters import ramp

_WHITE = (0.72, 0.66, 0.64)  # The white of an eye in a well-exposed photo.
_FEW = 4.0  # Pixels. An iris seen by fewer than these, as in a blink, says little about its colour.


def _inside(eyes: Tensor, *images: Tensor) -> tuple[Tensor, Tensor, list[Tensor]]:
    """The few pixels of the eyes: their numbers, their weights (B, 1, N), and each image (B, C, N) at them."""
    pixels = eyes.sum(0).flatten().nonzero()[:, 0]
    weight, *picked = (image.flatten(2).index_select(2, pixels) for image in (eyes, *images))
    return pixels, weight, picked


def _irises(rgb: Tensor, real: Tensor, weight: Tensor) -> tuple[Tensor, Tensor]:
    """Each pixel's share in an iris, which is whatever in the eye is much darker than the white; and `iris_colour`."""
    level = real.mean(1, keepdim=True) + BLACK
    whites = functional.normalize(level**4 * weight, p=1, dim=2, eps=1e-20)
    weight = weight * ramp(level / (level * whites).sum(2, keepdim=True).clamp_min(BLACK), 0.85, 0.55)
    colour = (rgb + BLACK) / ((real + BLACK) * whites).sum(2, keepdim=True).clamp_min(BLACK)
    return weight, torch.cat([colour * weight, weight], dim=1).sum(2, keepdim=True)


def iris_colour(rgb: Tensor, real: Tensor, eyes: Tensor) -> Tensor:
    """(B, 4, 1): the irises' colour relative to the whites, summed over their pixels, and the number of those.

    Sums of these blend by evidence. Irises and whites are located in `real`. All inputs are (B, C, H, W).
    """
    _, weight, (rgb, real) = _inside(eyes, rgb, real)
    return _irises(rgb, real, weight)[1]


def iris_in_photo(rgb: Tensor, eyes: Tensor) -> Tensor:
    """`iris_colour` for a photo, which is taken to be well exposed: narrow or shaded eyes show too little white."""
    _, weight, (rgb,) = _inside(eyes, rgb)
    weight, _ = _irises(rgb, rgb, weight)
    return torch.cat([(rgb + BLACK) / rgb.new_tensor(_WHITE).view(3, 1) * weight, weight], dim=1).sum(2, keepdim=True)


def with_irises(real: Tensor, eyes: Tensor, wanted: Tensor) -> Tensor:
    """`real` (B, 3, H, W), with its irises tinted to the `wanted` colour."""
    pixels, weight, (rgb,) = _inside(eyes, real)
    weight, own = _irises(rgb, rgb, weight)
    ratio = (wanted[:, :3] + 1e-3) / (wanted[:, 3:] + 1e-3) * (own[:, 3:] + 1e-3) / (own[:, :3] + 1e-3)
    seen = torch.minimum(wanted[:, 3:], own[:, 3:])
    change = (ratio.clamp(0.35, 1.6) - 1) * weight * seen / (seen + _FEW)
    return real.flatten(2).index_add(2, pixels, (rgb + BLACK) * change).view(real.shape)
