"""Tell a face from the hair and background that its mesh also covers, by colour. All work is in UV space."""

from dataclasses import dataclass

import torch
from torch import Tensor

from aia_core.ops.filters import blur, gradient, pooled, smoothstep, weighted_blur
from aia_core.ops.raster import pixel_centres
from aia_core.render import uv
from aia_core.render.light import BLACK
from aia_core.runtime.cache import device_cache

SIZE = 96
_BROW_LINE, _MOUTH_LINE = -0.66, 0.42  # Heights in the UV texture, which runs from -1 to 1.


@dataclass(frozen=True)
class SkinResidual:
    """A batch of faces, (B, C, 96, 96).

    Attributes:
        departure: The log colour, less that of the skin nearby.
        hue: The unit direction of the skin's own colour, away from grey.
        weight: How well each texel was seen.
    """

    departure: Tensor
    hue: Tensor
    weight: Tensor


@device_cache()
def _zones(device: torch.device) -> tuple[Tensor, Tensor, Tensor]:
    """The middle of the face, which is surely skin; its sides; and the forehead."""
    regions = uv.regions(device, SIZE)
    x, y = (pixel_centres(SIZE, SIZE, device) * 2 / SIZE - 1).split(1, dim=1)
    plain = torch.maximum(regions.skin, smoothstep(regions.inset, 0.08, 0.06))
    sides = (
        smoothstep(regions.inset, 0.22, 0.16)
        * smoothstep(x.abs(), 0.45, 0.6)
        * smoothstep(y, _MOUTH_LINE + 0.3, _MOUTH_LINE)
    )
    middle = (
        regions.skin * smoothstep(regions.inset, 0.13, 0.2) * (1 - 0.9 * smoothstep(y, 0.1, 0.25))
    )  # A beard counts for less.
    return middle, sides * plain, smoothstep(y, _BROW_LINE + 0.06, _BROW_LINE - 0.06) * plain


def unwrapped(plates: Tensor, meshes: Tensor) -> Tensor:
    """(B, 5, 96, 96) for `skin_residual`, from RGB and visibility (B, 4, H, W) and meshes (B, 468, 3)."""
    return torch.cat(uv.unwrap_coarse(plates, meshes, SIZE), dim=1)


def skin_residual(faces: Tensor) -> SkinResidual:
    rgb, visible, cosine = faces.split([3, 1, 1], dim=1)
    weight, level = visible * smoothstep(cosine, 0.0, 0.4), (rgb + BLACK).log()
    sure = _zones(faces.device)[0] * weight
    # The median first, so that an object on the cheek is not mistaken for the colour of the skin there.
    typical = level.where(sure > 0.5, torch.nan)[..., ::3, ::3].flatten(2).nanmedian(2).values.nan_to_num()
    stray = level - typical[..., None, None]
    stray = (stray - stray.mean(1, keepdim=True)).square().sum(1, keepdim=True)
    skin = weighted_blur(level, sure / (1 + (stray / 0.08).square()) + 1e-7, SIZE / 9)
    tint = skin - skin.mean(1, keepdim=True)
    return SkinResidual(
        (level - skin) * (cosine != 0), tint / (tint.square().sum(1, keepdim=True).sqrt() + 1e-3), weight
    )


def _colour_distance(difference: Tensor, hue: Tensor, darker: float, lighter: float) -> Tensor:
    """(B, 1, S, S): over 1 where light and shade do not explain a difference in log colour.

    Shade deepens the skin's own hue and shine washes it out, but neither turns it toward another.
    """
    luma = difference.mean(1, keepdim=True)
    chroma = difference - luma
    along = (chroma * hue).sum(1, keepdim=True)
    across = (chroma.square().sum(1, keepdim=True) - along.square()).clamp_min(0)
    expected = (-0.45 * luma).clamp(-0.3, 0.35)
    stray = along - along.clamp(expected.clamp(max=0), expected.clamp(min=0))
    return (
        torch.where(luma < 0, luma / darker, luma / lighter).square() + stray.square() / 0.05 + across / 0.012
    ).sqrt()


def non_skin(residual: SkinResidual, tolerance: float = 1.0) -> tuple[Tensor, Tensor]:
    """Two masks, (B, 1, 96, 96): the sides, from where the skin ends out to the rim; and hair over the forehead."""
    _, sides, forehead = _zones(residual.hue.device)
    beside, above = (
        blur(_colour_distance(residual.departure, residual.hue, darker, lighter), 0.8) / tolerance
        for darker, lighter in ((0.6, 0.55), (0.5, 2.0))  # A forehead often shines.
    )
    return blur(_outward(smoothstep(beside, 0.8, 1.3) * sides), 1.5), smoothstep(above, 1.0, 1.5) * forehead


def strands(albedo: Tensor) -> Tensor:
    """(B, 1, 96, 96): 1 on hair of the skin's own colour at the temples, in a UV texture of twice that size.

    Hair hangs down there, while brows and wrinkles run across.
    """
    x, y = (pixel_centres(SIZE, SIZE, albedo.device) * 2 / SIZE - 1).split(1, dim=1)
    across, down = (blur(pooled(slope.square().mean(1, keepdim=True), 2), 1.2) for slope in gradient(albedo))
    temples = torch.maximum(
        smoothstep(x.abs(), 0.53, 0.58), smoothstep(x.abs(), 0.44, 0.5) * uv.regions(x.device, SIZE).skin
    )
    hanging = smoothstep((across - down).clamp_min(0).sqrt(), 0.012, 0.028) * temples * smoothstep(y, 0.2, 0.0)
    return (blur(_outward(hanging), 1.6) * 2.5).clamp(max=1)


def _outward(mask: Tensor) -> Tensor:
    """Whatever is masked stays masked from there to the side of the face."""
    left, right = mask.chunk(2, dim=3)
    return torch.cat([left.flip(3).cummax(3).values.flip(3), right.cummax(3).values], dim=3)
