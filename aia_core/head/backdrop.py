"""The target without its head: what the old head and hair hid is filled in."""

from dataclasses import dataclass, replace

import cv2
import numpy as np
import torch
from torch import Tensor

from aia_core.head.crop import HeadCrop
from aia_core.head.matting import distance_to, grown, joined_to, soft
from aia_core.head.parts import NECK, Parts
from aia_core.ops.convert import from_bytes, to_bytes
from aia_core.ops.filters import fill, resize, smoothstep

_WISPS = 0.1  # Face heights beyond the hair's outline, where loose strands and its glow still are.
_PLAIN_CLOTH = 0.22  # For a picture in which hair hides all the clothing.
_EDGE = 0.008
_FILLED_FACE = 320  # Pixels. What is made up is smooth, so a larger face gains nothing.


@dataclass(frozen=True)
class Backdrop:
    """Over a sitter's view: `rgb` is (1, 3, H, W) and the masks are (1, 1, H, W).

    Attributes:
        hole: Where `rgb` was made up.
        figure: The body, and `neck` its bare skin, both with what the hair hid.
        drawn: Where the neck's own shading is lost, or is the shadow of hair that is gone.
    """

    rgb: Tensor
    hole: Tensor
    figure: Tensor
    neck: Tensor
    drawn: Tensor


def remove_head(head_crop: HeadCrop, parts: Parts, seed: int = 0) -> Backdrop:
    small = replace(head_crop, largest=_FILLED_FACE)
    fewer = Parts(*(resize(mask, *small.shape) for mask in vars(parts).values()))
    planes = _made_up(small, resize(head_crop.rgb, *small.shape), fewer)
    made, scene, hole, *masks = (resize(plane, *head_crop.shape) for plane in planes)
    return Backdrop(torch.lerp(head_crop.rgb, made + _grain(head_crop.rgb, scene > 0.5, seed), hole), hole, *masks)


def _made_up(head_crop: HeadCrop, rgb: Tensor, parts: Parts) -> tuple[Tensor, ...]:
    """The picture that fills the hole, where the real scene is, and the masks of a `Backdrop`."""
    size, (across, below) = head_crop.size, head_crop.bearings
    body = (parts.person - parts.head).clamp(0, 1)
    off_head, off_body = distance_to(parts.head) / size, distance_to(body) / size
    # Under long hair there is no telling where the neck and shoulders were, so they are drawn as most people's are.
    off_locks = distance_to(parts.hair * (below > -0.12) * (distance_to(parts.face) > 0.06 * size)) / size
    column, shoulders, neckline = _usual_figure(across.abs(), below, body)
    hidden = torch.maximum(smoothstep(off_head, 0.03, 0.012), smoothstep(off_locks, 0.12, 0.06))
    hole = torch.lerp(smoothstep(off_head, _WISPS + 0.05, _WISPS), hidden, smoothstep(off_body, 0.012, 0.0))
    strays = _strays(rgb, off_head, off_body, size)
    hole = torch.maximum(
        torch.maximum(hole, strays), smoothstep(off_locks, 0.3, 0.2) * smoothstep(below, -0.4, -0.2) * (1 - body)
    )

    corners = (below > -0.2) & (off_locks < 0.4)  # What shows there may be clothing, whatever the outline says.
    beyond = (off_head > _WISPS) & (off_body > 0.04) & ~corners & (strays < 0.1)
    scene = _filled(rgb, beyond * 1.0, size, parts.person < 0.1)
    clear = (off_head > 0.04) * (off_locks > 0.08) * (off_body < -0.015)
    cloth = clear * (1 - grown(parts.neck, 0.04 * size)) * (1 - neckline * (off_locks < 0.4))
    cloth = _filled(rgb, cloth, size) if cloth.sum() > 0.004 * size**2 else torch.full_like(rgb, _PLAIN_CLOTH)
    skin = _filled(rgb, clear * grown(parts.neck, -0.01 * size), size, parts.face > 0.5)

    long = smoothstep(off_locks, 0.3, 0.12)
    usual = torch.maximum(column, shoulders)
    # Where the body goes on under the hair, its own outline leads into the usual one.
    carried = smoothstep(soft(torch.lerp(body, usual, hidden), 0.03 * size), 0.42, 0.58)
    figure = torch.lerp(torch.maximum(body, column * hidden), carried, long)
    neck = torch.lerp(parts.neck, neckline, torch.maximum(hidden * column, smoothstep(off_locks, 0.2, 0.1))) * figure
    roundness = 1 - 0.3 * long * smoothstep(soft(figure, 0.06 * size), 0.95, 0.4)
    made = torch.lerp(scene, torch.lerp(cloth, skin, neck) * roundness, figure)
    return made, beyond * 1.0, hole, figure, neck, long


def _strays(rgb: Tensor, off_head: Tensor, off_body: Tensor, size: float) -> Tensor:
    """Flying hairs: thin lines that lead from the head, and stand out more than anything further off in the scene."""
    picture = np.ascontiguousarray(to_bytes(rgb)[0].transpose(1, 2, 0))
    thin = cv2.absdiff(picture, cv2.medianBlur(picture, 2 * round(0.035 * size) + 3)).max(2)
    lines, scene = from_bytes([thin[None]], str(rgb.device)), (off_head > 0.05) & (off_body > 0.04)
    further = lines[scene & (off_head > 0.3)]
    usual = further.quantile(0.9).item() if len(further) else 0.0
    found = grown(1.0 * (scene & (off_head < 0.6) & (lines > 0.04 + 2 * usual)), 0.025 * size)
    return grown(joined_to(1.0 * (off_head < _WISPS), found), 0.0, 0.03 * size) * smoothstep(off_body, 0.0, 0.02)


def _usual_figure(side: Tensor, below: Tensor, body: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """A neck, shoulders, and the skin inside a round collar, from the distances off the axis and below the chin."""
    column = smoothstep(side - NECK - 0.6 * (below + 0.1).clamp(min=0) ** 2, _EDGE, -_EDGE) * (below > -0.5)
    depth = below - 0.42 * (side - NECK) - 2 * (side - 0.95).clamp(min=0) ** 2
    shown = depth[
        (body > 0.5) & (side > NECK + 0.15) & (side < 0.95)
    ]  # Shoulders are no lower than what shows of them.
    shoulders = smoothstep(depth - (shown.quantile(0.05).clamp(-0.25, 0) if len(shown) else 0), -_EDGE, _EDGE)
    return column, shoulders, column * smoothstep(below + 3.6 * side**2, 0.42 + _EDGE, 0.42 - _EDGE)


def _filled(rgb: Tensor, known: Tensor, size: float, otherwise: Tensor | None = None) -> Tensor:
    """Smoother the further it is from what is known, so that the edge's detail is not drawn out into streaks."""
    if otherwise is not None and known.sum() < 16:
        known = otherwise.float()
    near = fill(rgb, known)
    return torch.lerp(near, soft(near, 0.08 * size), smoothstep(distance_to(known), 0.0, 0.15 * size))


def _grain(rgb: Tensor, scene: Tensor, seed: int) -> Tensor:
    """Noise as strong as the scene's. A fill without any reads as a halo."""
    fine = (rgb - soft(rgb, 1.2)).mean(1, keepdim=True)[scene]
    noise = torch.randn(1, 1, *rgb.shape[2:], generator=torch.Generator().manual_seed(seed)).to(rgb.device)
    return soft(noise, 0.6) * (3 * fine.abs().median().clamp(max=0.01) if len(fine) else 0.0)
