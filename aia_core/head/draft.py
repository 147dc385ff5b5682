"""The draft: B's own head, moved into the target's pose, expression, scale and light. It needs no diffusion weights."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from aia_core.geometry import landmarks
from aia_core.geometry.box import bounds
from aia_core.geometry.mesh import face_size
from aia_core.head.backdrop import Backdrop
from aia_core.head.crop import HeadCrop
from aia_core.head.cutout import Cutout
from aia_core.head.geometry import drawn, turn_between
from aia_core.head.matting import distance_to, grown, joined_to, soft
from aia_core.ops.arrays import Floats
from aia_core.ops.convert import from_floats
from aia_core.ops.filters import fill, smoothstep
from aia_core.ops.raster import grid_sample, pixel_centres, sample
from aia_core.ops.spectrum import masked_mean
from aia_core.render import uv
from aia_core.render.light import BLACK

FURTHEST_TURN = 20.0
"""Degrees. Beyond this, a draft has to stretch a side of the head that the photo hardly shows."""

_CROWN, _EAR = 0.21, 0.08  # Face heights that even a bald head reaches beyond the mesh.
_SHADING = 0.7  # The share of a difference in broad shading that is put down to the light.
_TONE, _TINT = 0.35, 0.5  # The same for the skin's brightness and for its hue. The rest is the person's own.
_GREY = 0.002  # Skin whose three colours differ by less is in a monochrome picture.
_MOST = 0.25  # The limit of either, as a log ratio.


@dataclass(frozen=True)
class Draft:
    """Over the target's view: `rgb` is (1, 3, H, W) and the masks are (1, 1, H, W).

    Attributes:
        matte: Where `rgb` differs from the target.
        head: The new head's alpha.
        skin: The bare skin of its face.
        turn: Degrees that the head was turned by.
    """

    rgb: Tensor
    matte: Tensor
    head: Tensor
    skin: Tensor
    turn: float


def draft(head: Cutout, body: HeadCrop, behind: Backdrop, mesh: Floats) -> Draft:
    """Put `head` on `body`, with its face on `mesh`."""
    rgb, alpha, throat, then = head.moved(mesh, *body.shape).tensor_split([3, 4, 5], dim=1)
    places = torch.cat([uv.points(rgb.device)[0], from_floats(body.mesh[:, :2] - mesh[:, :2], rgb.device)], dim=1)
    fields, inside = drawn(mesh, places, *body.shape)
    skin = grid_sample(uv.regions(rgb.device).skin, fields[:, :2]) * inside
    old = sample(body.rgb, pixel_centres(*body.shape, rgb.device) + fields[:, 2:])  # A's face on the new mesh.

    rgb, tone = _relit(rgb, old, then, skin, body.size)
    rgb = _with_openings(rgb, old, head.mesh, mesh, body)
    if then.numel():  # In a clip, the teeth and the tongue must move as they were filmed.
        rgb = torch.lerp(rgb, old, _inside(landmarks.MOUTH, mesh, body))
    if masked_mean(old.std(1, keepdim=True), skin) < _GREY:
        rgb, tone = rgb.mean(1, keepdim=True).expand_as(rgb), tone.mean(1, keepdim=True)
    under = _joined(behind, tone, rgb, throat, alpha, skin, body.size)
    under, gaps = _with_nape(under, behind.figure, rgb, alpha * (1 - inside), alpha, body)
    changed = torch.stack([behind.hole, alpha, behind.neck, gaps]).amax(0)
    matte = grown(1.0 * (changed > 0.004), 1, 0.01 * body.size + 1)
    return Draft(torch.lerp(under, rgb, alpha).clamp(0, 1), matte, alpha, skin, turn_between(head.mesh, mesh))


def warnings(head: HeadCrop, made: Draft) -> Iterator[str]:
    """What a draft cannot make up for."""
    if made.turn > FURTHEST_TURN:
        yield (
            f"The two heads face {made.turn:.0f}° apart, and a draft holds to about {FURTHEST_TURN:.0f}°:"
            " expect a stretched cheek and flat hair. Use a photo taken from nearer the target's angle."
        )
    (left, top), (right, _) = bounds(head.mesh)
    if min(top / _CROWN, left / _EAR, (head.shape[1] - right) / _EAR) < head.size:
        yield "The edge of the photo cuts the head off, and a draft can only round it. Use a photo of the whole head."


def _relit(rgb: Tensor, old: Tensor, then: Tensor, skin: Tensor, size: float) -> tuple[Tensor, Tensor]:
    """The head in the old face's light, and the log ratio (1, 3, 1, 1) of its skin to the old skin."""
    mean, shading = _light_between(rgb, old, skin, size)
    if then.numel():  # One face at two moments: all that differs is the light.
        tone, shading = _light_between(then, old, skin, size)
        return _times(rgb, shading + tone), tone - mean
    level = mean.mean(1, keepdim=True)
    tone = _MOST * (torch.tanh(_TONE * level / _MOST) + torch.tanh(_TINT * (mean - level) / _MOST))
    return _times(rgb, _SHADING * shading + tone), tone - mean


def _light_between(first: Tensor, second: Tensor, skin: Tensor, size: float) -> tuple[Tensor, Tensor]:
    """The log ratio of the second face to the first: its mean, and a slope that carries on over the hair."""
    ratio = ((second + BLACK) / (first + BLACK)).log()
    mean, places = masked_mean(ratio, skin), pixel_centres(first.shape[2], first.shape[3], first.device) / size
    places = places - masked_mean(places, skin)
    slope = masked_mean((ratio - mean).mean(1, keepdim=True) * places, skin)
    slope = slope / masked_mean(places.square(), skin).clamp_min(1e-4)
    # From left to right it is surely light. From top to bottom, a beard or a fringe differs too.
    return mean, (slope * slope.new_tensor([1, 0.3]).view(2, 1, 1) * 0.4 * torch.tanh(places / 0.4)).sum(
        1, keepdim=True
    )


def _times(rgb: Tensor, log_gain: Tensor) -> Tensor:
    """Brighter or darker, with highlights that roll off instead of clipping."""
    level, gain = (rgb + BLACK) / (1 + BLACK), log_gain.exp()
    return level * gain / (1 + level**3 * (gain - 1).clamp(min=0)) * (1 + BLACK) - BLACK


def _inside(opening: Sequence[Sequence[int]], mesh: Floats, body: HeadCrop) -> Tensor:
    upper, lower = opening
    return soft(body.outline(mesh[[*upper, *lower[::-1]]]), 0.004 * body.size)


def _with_openings(rgb: Tensor, old: Tensor, own: Floats, mesh: Floats, body: HeadCrop) -> Tensor:
    """Eyes or a mouth that only the target has open show the target's inside. Those that only it has shut, a line."""
    for upper, lower in landmarks.OPENINGS:
        had, wanted = (
            np.linalg.norm(m[list(upper)] - m[list(lower)], axis=1).max() / face_size(m) for m in (own, mesh)
        )
        opened, shut = np.clip([wanted / (had + 0.004) * 2 - 3, had / (wanted + 0.004) - 2.5], 0, 1).tolist()
        if opened:
            rgb = torch.lerp(rgb, old, opened * _inside((upper, lower), mesh, body))
        if shut:  # Or the teeth would be squeezed into a white one.
            line = grown(5 * _inside((upper, lower), mesh, body), 0.0, 0.006 * body.size + 1)
            rgb = torch.lerp(rgb, torch.minimum(rgb, 0.55 * fill(rgb, 1 - line.ceil())), shut * line)
    return rgb


def _joined(
    behind: Backdrop, tone: Tensor, rgb: Tensor, throat: Tensor, head: Tensor, face: Tensor, size: float
) -> Tensor:
    """The target's neck in B's skin tone, turning into B's own toward the jaw, with the jaw's shadow on it."""
    under, neck = behind.rgb, behind.neck * (1 - head)
    if (neck * throat).sum() > 0.005 * size**2:
        tone = torch.lerp(
            tone, masked_mean(((rgb + BLACK) / (under + BLACK).clamp_min(0.01)).log(), neck * throat), 0.7
        )
    # A neck in deep shade, or with a glint on it, must not come out brighter than the face.
    brightest = (
        masked_mean(picture.mean(1, keepdim=True) ** 4, mask) ** 0.25 + BLACK
        for picture, mask in ((rgb, face), (under, neck))
    )
    tone = tone - (tone.mean() - torch.div(*brightest).log()).clamp(min=0)
    under = torch.lerp(under, _times(under, tone), behind.neck)
    own = smoothstep(soft(torch.maximum(throat, head), 0.02 * size), 0.5, 0.95)
    near = own * smoothstep(distance_to(head, inside=False) / size, 0.2, 0.02)
    # A drawn neck is flat, so it takes all of B's that there is, carried out to its own width.
    borrowed = (
        fill(rgb, own * (1 - head) * smoothstep(throat, 0.5, 0.9)) if (own * throat * (1 - head)).sum() > 16 else under
    )
    reach = smoothstep(distance_to(throat, inside=False) / size, 0.2, 0.06)
    return torch.lerp(torch.lerp(under, borrowed, behind.drawn * reach * behind.neck), rgb, near * behind.neck)


def _with_nape(
    under: Tensor, figure: Tensor, rgb: Tensor, hair: Tensor, head: Tensor, body: HeadCrop
) -> tuple[Tensor, Tensor]:
    """Gaps between long hair and a thinner neck show more hair, in shade, and not the scene. Also those gaps."""
    across, below = body.bearings
    empty = 1 - torch.maximum(figure, head)
    gaps = empty - joined_to(1.0 * ((across.abs() > 0.6) | (below < -0.6)), empty)
    locks = hair * (below > -0.05) * (across.abs() > 0.3)
    beside = (across.abs() < 0.5) * (distance_to(locks, inside=False) < 0.15 * body.size)
    gaps = grown(gaps * beside, 0.02 * body.size) * (1 - figure)
    return torch.lerp(under, 0.5 * fill(rgb, smoothstep(hair, 0.8, 1.0)), gaps), gaps
