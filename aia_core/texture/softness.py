"""Give the new face the real one's defocus and motion blur."""

import math

import torch
from torch import Tensor

from aia_core.ops.convert import luma
from aia_core.ops.filters import blur, pooled
from aia_core.ops.spectrum import masked_mean

_WORKING_SIZE = 110  # Faces are measured at about this height.
_FINE, _COARSE = 0.8, 2.2  # The two scales at which edges are compared, in working pixels.
_MOST = 0.02  # Of the face's height. A smooth, backlit face has hardly an edge, and would read as blurred without end.
_SLACK = 0.35  # Two sharp faces differ in edge width by about this variance.


def blur_of(grey: Tensor, face: Tensor) -> Tensor:
    """(B, C, 4): the variance of the edges' blur in (B, C, H, W), at 0°, 45°, 90° and 135°.

    An edge's gradient energy falls as 1 / sqrt(its blur's variance + the smoothing's), whatever its contrast.
    """
    energies = []
    for sigma in (_FINE, _COARSE):
        smooth = blur(grey, sigma)
        centre, right, below, corner = (
            smooth[..., :-1, :-1],
            smooth[..., :-1, 1:],
            smooth[..., 1:, :-1],
            smooth[..., 1:, 1:],
        )
        steps = torch.cat([right - centre, corner - centre, below - centre, below - right], dim=1)
        energies.append(masked_mean(steps.square(), face[..., 1:, 1:]).view(len(grey), 4, -1).mT + 1e-12)
    ratio = (energies[0] / energies[1]).square().clamp_min(1.25)
    return (_COARSE**2 - ratio * _FINE**2) / (ratio - 1)


def softened(minted: Tensor, real: Tensor, face: Tensor, size: float) -> Tensor:
    """`minted` (B, 3, H, W), blurred under `face` by as much as `real` is softer than it, direction by direction."""
    factor = max(1, round(size / _WORKING_SIZE))
    small = pooled(torch.cat([luma(minted), luma(real), face.square()], dim=1), factor)
    own, wanted = blur_of(small[:, :2], small[:, 2:]).unbind(1)
    across, diagonal, down, other = (wanted - own.clamp_min(0) - _SLACK).T * factor**2
    mean = (across + diagonal + down + other) / 4
    stretch, shear = (across - down) / 2, (diagonal - other) / 2
    values, axes = torch.linalg.eigh(torch.stack([mean + stretch, shear, shear, mean - stretch], dim=1).view(-1, 2, 2))
    if values.max() <= 0.05:
        return minted
    height, width = minted.shape[2:]
    x, y = torch.fft.rfftfreq(width, device=face.device), torch.fft.fftfreq(height, device=face.device)
    along = torch.stack(torch.meshgrid(x, y, indexing="xy"), dim=2) @ axes[:, None]
    gain = torch.exp(-2 * math.pi**2 * (along.square() * values.clamp(0, (_MOST * size) ** 2)[:, None, None]).sum(3))
    return torch.lerp(minted, torch.fft.irfft2(torch.fft.rfft2(minted) * gain[:, None], s=(height, width)), face)
