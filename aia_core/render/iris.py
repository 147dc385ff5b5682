"""Give the real eyes, which carry the gaze, the new face's irises."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from aia_core.geometry.mesh import eye_centres
from aia_core.ops.arrays import Floats
from aia_core.ops.convert import from_floats
from aia_core.ops.filters import blur, smoothstep
from aia_core.ops.raster import grid_sample, pixel_centres, sample
from aia_core.render.light import BLACK
from aia_core.types.expression import Expression

_WHITE = (0.72, 0.66, 0.64)  # The white of an eye in a well-exposed photo.
_RINGS, PATTERN = 8, 16
_DARKEST = 0.4
_FEW = 4.0  # Pixels. An iris seen by fewer than these, as in a blink, says little about its colour.
_LASHES = 1 / 80  # Of the picture's height, which the face fills: a blur that thins out lashes and leaves an iris.


@dataclass(frozen=True)
class _Irises:
    """The few pixels of the eyes, by number; each one's share in an iris (B, 1, N); and the whites (B, 3, 1)."""

    pixels: Tensor
    share: Tensor
    white: Tensor

    def colour(self, rgb: Tensor, white: Tensor) -> Tensor:
        weight = self.share**4  # The rim is mixed with the white, or with a lid.
        return torch.cat([_at(rgb, self.pixels) / white * weight, weight], dim=1).sum(2, keepdim=True)


def _at(image: Tensor, pixels: Tensor) -> Tensor:
    return image.flatten(2).index_select(2, pixels) + BLACK


def _irises(real: Tensor, eyes: Tensor, face: int | None = None) -> _Irises:
    """An iris is a solid patch in the eye that is much darker than the white.

    `face` is the face's height in pixels, if it is not the picture's.
    """
    rows, columns = eyes.sum((0, 1)).nonzero().T
    pixels = rows * eyes.shape[3] + columns
    rgb, inside = _at(real, pixels), eyes.flatten(2).index_select(2, pixels)
    level = rgb.mean(1, keepdim=True)
    white = (rgb * functional.normalize(level**4 * inside, p=1, dim=2, eps=1e-20)).sum(2, keepdim=True).clamp_min(BLACK)
    dark = inside * smoothstep(level / white.mean(1, keepdim=True), 0.9, 0.7)
    return _Irises(
        pixels, dark * smoothstep(_solidity(dark, pixels, face or eyes.shape[2], eyes.shape[3]), 0.35, 0.75), white
    )


def _solidity(dark: Tensor, pixels: Tensor, height: int, width: int) -> Tensor:
    """`dark` (B, 1, N), blurred as it lies in the picture, with its peak as 1. Only the rows of the eyes are drawn."""
    if not len(pixels):
        return dark
    sigma = _LASHES * height
    top, bottom = int(pixels[0]) // width - math.ceil(3 * sigma), int(pixels[-1]) // width + math.ceil(3 * sigma)
    rows, places = (bottom - top) // 8 * 8 + 8, pixels - top * width
    drawn = dark.new_zeros(len(dark), 1, rows * width).index_copy_(2, places, dark)
    solid = blur(drawn.view(-1, 1, rows, width), sigma).flatten(2)
    return solid.index_select(2, places) / solid.amax(2, keepdim=True).clamp_min(1e-3)


def iris_colour(rgb: Tensor, real: Tensor, eyes: Tensor) -> Tensor:
    """(B, 4, 1): the irises' colour relative to the whites, summed over their pixels, and the number of those.

    Sums of these blend by evidence. Irises and whites are located in `real`. All inputs are (B, C, H, W).
    """
    found = _irises(real, eyes)
    return found.colour(rgb, found.white)


def iris_in_photo(rgb: Tensor, eyes: Tensor) -> Tensor:
    """`iris_colour` for a photo, which is taken to be well exposed: narrow or shaded eyes show too little white."""
    return _irises(rgb, eyes).colour(rgb, rgb.new_tensor(_WHITE).view(3, 1))


def with_irises(
    real: Tensor, eyes: Tensor, wanted: Tensor, pattern: Tensor | None = None, face: int | None = None
) -> Tensor:
    """`real` (B, 3, H, W), with its irises in the `wanted` colour, and with an `iris_pattern` (B, 4, H, W) on them."""
    found = _irises(real, eyes, face)
    rgb, own = _at(real, found.pixels), found.colour(real, found.white)
    seen = torch.minimum(wanted[:, 3:], own[:, 3:])
    wanted, own = ((total[:, :3] + 1e-3) / (total[:, 3:] + 1e-3) for total in (wanted, own))
    ratio = wanted / own
    gain = ratio.mean(1, keepdim=True)
    tinted = rgb * ratio * gain.clamp(_DARKEST, 1.6) / gain
    # A tint leaves the most colourful part of a blue iris blue. Where the hues differ, every pixel takes the new one.
    hue = functional.normalize(wanted * found.white, p=1, dim=1)
    new = torch.lerp(
        tinted, tinted.sum(1, keepdim=True) * hue, smoothstep((ratio / gain).std(1, keepdim=True), 0.02, 0.12)
    )
    if pattern is not None:
        rings, weight = pattern.flatten(2).index_select(2, found.pixels).split([3, 1], dim=1)
        new = new * (1 - weight) + rings * (wanted * found.white * gain.clamp(_DARKEST, 1.6) / gain)
    change = (new - rgb) * found.share * seen / (seen + _FEW)
    return real.flatten(2).index_add(2, found.pixels, change).view(real.shape)


def iris_pattern(rgb: Tensor, mesh: Floats, expression: Expression) -> Tensor:
    """(1, 4, 16, 16): a photo's pupil, rings and rim, relative to the iris's mean colour, times a weight; that weight.

    It is the median around the lower half of both irises, since lids and highlights cover the upper.
    """
    centres, radii = _circles(mesh, expression)
    steps, turns = (np.arange(_RINGS) + 0.5) / _RINGS, np.exp(1j * np.linspace(-0.1, 1.1, 15) * np.pi)
    points = (centres @ (1, 1j))[:, None, None] + radii[:, None, None] * steps[:, None] * turns
    positions = from_floats(np.stack([points.real, points.imag]).transpose(0, 2, 1, 3), rgb.device).flatten(2)
    rings = (sample(rgb, positions[None]) + BLACK).quantile(0.35, dim=3, keepdim=True)
    rings = (rings / rings[:, :, 2:-1].mean(2, keepdim=True)).clamp(0.15, 1.25)
    x, y = (pixel_centres(PATTERN, PATTERN, rgb.device) * 2 / PATTERN - 1).split(1, dim=1)
    out = torch.hypot(x, y)
    weight = smoothstep(out, 1.0, 0.75) * float(np.interp(radii.mean(), (2.5, 4.5), (0, 1)))
    return torch.cat([grid_sample(rings, torch.cat([0 * out, 2 * out - 1], dim=1)) * weight, weight], dim=1)


def iris_places(meshes: Sequence[Floats], expressions: Sequence[Expression], sources: Tensor) -> Tensor:
    """(B, 2, H, W): where each pixel lies in the nearer iris, from -1 to 1, given its place in the real frame."""
    centres, radii = (
        from_floats(np.stack(p), sources.device) for p in zip(*map(_circles, meshes, expressions), strict=True)
    )
    left, right = ((sources - centres[:, eye, :, None, None]) / radii[:, eye].view(-1, 1, 1, 1) for eye in (0, 1))
    return torch.where(left[:, :1].abs() < right[:, :1].abs(), left, right)


def _circles(mesh: Floats, expression: Expression) -> tuple[Floats, Floats]:
    """The two irises' centres (2, 2) and radii (2,), in the mesh's pixels."""
    irises = expression.irises
    radii = np.linalg.norm(irises[:, 1:] - irises[:, :1], axis=2).mean(1).clip(0.5)
    return eye_centres(mesh) + irises.mean(1), radii
