"""The light on a face, apart from whose face it is.

Broad shading is all light. Finer shading is light where it differs between the two sides of the face or changes
over time. What is left, symmetric and constant, is the person's own markings, and stays out of the light.
"""

import torch
from torch import Tensor

from aia_core.ops.filters import resize, smoothstep, weighted_blur
from aia_core.render import uv

SIZE = 64
_BROAD, _FINE = 7.0, 1.6  # Gaussian widths, in texels.
_DEEPEST = 0.16  # Above the beard, no marking is stronger than this log ratio: the rest is hard light.
BLACK = 0.03
"""Added to pixels before a ratio is taken, so that noise in the shadows is not amplified."""


def shading(plates: Tensor, meshes: Tensor, non_skin: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The log of the broad and of the fine shading, (B, 3, 64, 64) each, and the weight of the evidence for them.

    `plates` is (B, 4 or more, H, W), first RGB and visibility, and `meshes` (B, 468, 3) is in its pixels.
    `non_skin` (B, 1, S, S) marks texels to leave out.
    """
    seen, cosine = uv.unwrap_coarse(plates[:, :4], meshes, SIZE)
    weight = uv.regions(plates.device, SIZE).skin * seen[:, 3:] * (cosine * 2.5).clamp(0, 1)
    weight = weight * (1 - 0.9 * resize(non_skin, SIZE, SIZE)) + 1e-6
    level = (seen[:, :3] + BLACK).log()
    broad = weighted_blur(level, weight, _BROAD)
    return broad, weighted_blur(level - broad, weight, _FINE, prior=0.1), weight


def markings(fine: Tensor, weight: Tensor) -> Tensor:
    """(1, 3, 64, 64): the part of the fine shading that a batch of frames and both sides of the face share."""
    total = (fine * weight).sum(0, keepdim=True)
    usual = total / (weight.sum(0, keepdim=True) + 1e-4)
    # Where one side is never seen, there is no telling shade from marking: split the difference.
    usual = torch.lerp(0.6 * usual.flip(3), usual, (weight.mean(0, keepdim=True) * 4).clamp(max=1))
    other = usual.flip(3)
    agreed = usual.clamp(other.clamp(max=0), other.clamp(min=0))
    return torch.lerp(agreed, (usual + other) / 2, _lower_face(fine.device))


def _lower_face(device: torch.device) -> Tensor:
    return smoothstep(torch.linspace(-1, 1, SIZE, device=device), -0.05, 0.15)[:, None]


def light_on(plates: Tensor, meshes: Tensor, non_skin: Tensor, own: Tensor | None = None) -> Tensor:
    """(B, 3, 64, 64) UV textures of skin colour times light. `own` is the person's markings; a photo needs none."""
    broad, fine, weight = shading(plates, meshes, non_skin)
    own = markings(fine, weight) if own is None else own
    own = torch.lerp(_DEEPEST * torch.tanh(own / _DEEPEST), own, _lower_face(own.device))
    # Toward the rim even the markings count as light, so that the new face meets the real skin in its own tone.
    # The sides of the cheeks darken as they turn away, which is the light's doing too.
    inset, across = uv.regions(plates.device, SIZE).inset, torch.linspace(-1, 1, SIZE, device=plates.device).abs()
    own = own * smoothstep(inset, 0.02, 0.14) * smoothstep(across, 0.72, 0.48)
    return torch.exp(broad + weighted_blur(fine - own, weight, _FINE / 2, prior=0.1))
