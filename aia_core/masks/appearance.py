"""What each spot of the subject's face looks like through a shot, and how far one frame departs from that."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from aia_core.masks.face_region import CPU, FaceRegion
from aia_core.ops.arrays import Floats
from aia_core.ops.filters import blur, pooled, resize, smoothstep, weighted_blur
from aia_core.render import uv

SIZE = 64
_FEW = 3  # Frames in which a texel must have been seen for its median to count.


@dataclass(frozen=True)
class Unwrapped:
    """One frame in UV space, (1, C, 64, 64): its `FaceRegion.colour`, and how well each texel was seen."""

    colour: Tensor
    weight: Tensor

    @functools.cached_property
    def tone(self) -> Tensor:
        """(1, 3, 1, 1): the median colour of the skin."""
        return _median(self.colour, self.weight * _plain())


@dataclass(frozen=True)
class Appearance:
    """UV textures (1, C, 64, 64): the median colour less the skin's tone, its spread, and 1 where it is known."""

    colour: Tensor
    spread: Tensor
    known: Tensor


@functools.cache
def _plain() -> Tensor:
    """The skin that hair and beards seldom cover."""
    regions, down = uv.regions(CPU, SIZE), torch.linspace(-1, 1, SIZE)[:, None]
    return regions.skin * smoothstep(regions.inset, 0.08, 0.14) * (1 - 0.8 * smoothstep(down, 0.1, 0.25))


def _median(colour: Tensor, weight: Tensor) -> Tensor:
    values, order = colour[..., ::2, ::2].flatten(2).sort(2)
    below = (weight[..., ::2, ::2].flatten() + 1e-6)[order].cumsum(2)
    return values.gather(2, (below < below[..., -1:] / 2).sum(2, keepdim=True))[..., None]


def unwrapped(region: FaceRegion, visible: Floats) -> Unwrapped:
    """`visible` (H, W) is 0 on whatever is known not to be the face."""
    colour, clear, cosine = region.unwrapped(np.dstack([region.colour, visible]), SIZE).split([3, 1, 1], dim=1)
    return Unwrapped(colour, smoothstep(clear, 0.7, 1.0) * smoothstep(cosine, 0.1, 0.35))


def appearance_of(frames: Sequence[Unwrapped]) -> Appearance:
    colours = torch.cat([(frame.colour - frame.tone).where(frame.weight > 0.5, torch.nan) for frame in frames])
    median = colours.nanmedian(0, keepdim=True).values
    spread = (colours - median).norm(dim=1, keepdim=True).nanmedian(0, keepdim=True).values.nan_to_num()
    known = (colours[:, :1].isfinite().sum(0, keepdim=True) >= _FEW).float()
    return Appearance(median.nan_to_num(), weighted_blur(spread, known + 1e-6, 1.5), known)


def _smooth_fit(values: Tensor, weight: Tensor) -> Tensor:
    """The broad trend of a UV texture, which an object on a part of it does not pull along."""
    trend, values, weight = _median(values, weight), pooled(values, 2), pooled(weight, 2)
    for _ in range(2):
        stray = ((values - trend) / values.new_tensor([0.25, 0.1, 0.1]).view(3, 1, 1)).square().sum(1, keepdim=True)
        trend = weighted_blur(values, weight / (1 + stray).square() + 1e-7, SIZE / 14, prior=0.01)
    return resize(trend, SIZE, SIZE)


def from_skin(region: FaceRegion, frame: Unwrapped) -> tuple[Floats, Floats]:
    """(H, W) each: how unlike the skin around it a pixel is, and the part of that which no light explains.

    Both are about 1 at the limit of what a bare face shows.
    """
    skin = region.drawn(_smooth_fit(frame.colour, frame.weight * _plain()))
    (luma, red, yellow), hue = region.colour.transpose(2, 0, 1) - skin, frame.tone.flatten()[1:].numpy()
    saturation = float(np.hypot(*hue)) + 1e-3
    along, across = (red * hue[0] + yellow * hue[1]) / saturation, (yellow * hue[0] - red * hue[1]) / saturation
    # Shade deepens the skin's own hue, and shine or hair washes it out, but none of them turns it toward another.
    beyond = along - along.clip(-saturation * np.minimum(np.abs(luma) * 1.5, 1), (-0.5 * luma).clip(0, 0.4))
    return (
        np.sqrt(np.square(luma / 0.6) + np.square(along / 0.4) + np.square(across / 0.2)),
        np.sqrt(np.square(across / 0.22) + np.square(beyond / 0.4)),
    )


def from_usual(region: FaceRegion, frame: Unwrapped, usual: Appearance) -> Floats:
    """(H, W): how unlike the same spot in other frames a pixel is, on the same scale. 0 where that is not known."""
    regions = uv.regions(CPU, SIZE)
    light = _smooth_fit(frame.colour - usual.colour, frame.weight * usual.known * regions.skin)
    # The mesh slips by a texel or so, which matters where the face has detail.
    slack = blur((usual.colour - blur(usual.colour, 1.0)).norm(dim=1, keepdim=True), 0.8)
    trust = smoothstep(blur(usual.known * regions.face, 0.7), 0.8, 1.0) / (0.12 + 2 * usual.spread + 2 * slack)
    drawn = region.drawn(torch.cat([usual.colour + light, trust], 1))
    luma, red, yellow = region.colour.transpose(2, 0, 1) - drawn[:3]
    return np.sqrt(0.5 * luma * luma + red * red + yellow * yellow) * drawn[3]
