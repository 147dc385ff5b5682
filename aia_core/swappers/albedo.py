"""B's face in UV space, taken from the photos: without their light, their hair and ears, or their expression."""

import functools
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from aia_core.geometry.mesh import face_size
from aia_core.geometry.pose import pose_of
from aia_core.masks import occlusion
from aia_core.ops.arrays import Floats
from aia_core.ops.convert import from_bytes, from_floats
from aia_core.ops.filters import blur, resize, smoothstep, weighted_blur
from aia_core.ops.raster import pixel_centres
from aia_core.ops.spectrum import masked_mean
from aia_core.render import light, uv
from aia_core.render.creases import with_expression
from aia_core.render.iris import iris_in_photo, iris_pattern
from aia_core.runtime.memo import Memo
from aia_core.types.identity import Identity
from aia_core.types.portrait import Portrait

_LIPS = (1.02, 0.86, 0.93)  # The palest that lips are drawn, relative to the skin, in R, G and B.
_CONTRAST = 0.16  # The RMS log contrast of skin. More than this comes from a photo's hard light or its sharpening.
_POSE_WIDTH = 0.35  # Radians: how quickly a photo loses weight as its pose departs from the frame's.


@dataclass(frozen=True)
class Albedo:
    """
    Attributes:
        colour: (1, 3, S, S), relative to the skin's own, with the photo's light divided out.
        trust: (1, 1, S, S): how well each texel was seen.
        tone: (1, 3, 1, 1): the log colour of the skin in the photo.
        iris, pattern: The irises, as `iris_colour` and `iris_pattern` give them.
    """

    colour: Tensor
    trust: Tensor
    tone: Tensor
    iris: Tensor
    pattern: Tensor


_albedos: Memo[Albedo] = Memo(8)


def albedo_of(identity: Identity, facing: Floats, actions: Floats, size: float, device: str) -> Albedo:
    """For a face `size` pixels tall that does these `actions`, mostly from the photos that face as it does."""

    def made(portrait: Portrait) -> Albedo:
        seen = photo_albedo(portrait, size, device)
        return replace(seen, colour=with_expression(seen.colour, portrait.expression.actions, actions))

    detail = size, device, tuple(actions)
    views = _albedos.get([([one], detail, functools.partial(made, one)) for one in identity.portraits])
    if len(views) == 1:
        return views[0]
    turns = np.array([pose_of(portrait.mesh).rotation[2] @ facing for portrait in identity.portraits])
    shares = from_floats((turns - 1) / _POSE_WIDTH**2, device).softmax(0).view(-1, 1, 1, 1)
    colours, trusts, tones, irises, patterns = (torch.cat([vars(v)[name] for v in views]) for name in vars(views[0]))
    weights = (trusts + 1e-3) * shares
    parts = colours * weights, weights, tones * shares, irises * shares[..., 0], patterns * shares
    colour, trust, *others = (part.sum(0, keepdim=True) for part in parts)
    return Albedo(colour / trust, trust, *others)


def photo_albedo(portrait: Portrait, wanted_size: float, device: str) -> Albedo:
    plate = from_bytes([np.dstack([portrait.rgb, portrait.inside]).transpose(2, 0, 1)], device)
    mesh, size = from_floats(portrait.mesh, device)[None], uv.size_for(wanted_size)
    non_skin = torch.maximum(
        *occlusion.non_skin(occlusion.skin_residual(occlusion.unwrapped(plate, mesh)), tolerance=0.65)
    )
    lit, masks = light.light_on(plate, mesh, non_skin), uv.regions(plate.device, size)
    seen, cosine = uv.unwrap(plate, mesh, size, face_size(portrait.mesh) / wanted_size / 1.1, "bicubic")
    trust = (
        seen[:, 3:].clamp(0, 1) * uv.visibility(mesh, cosine, *plate.shape[2:]) * smoothstep(masks.inset, 0.03, 0.075)
    )
    # Where a cheek turns away, the mesh lies on the ear or the hair more often than on skin.
    trust *= torch.maximum(smoothstep(cosine, 0.45, 0.68), smoothstep(masks.inset, 0.14, 0.2)) * smoothstep(
        resize(non_skin, size, size), 0.4, 0.05
    )
    lit = resize(lit, size, size)
    albedo = (seen[:, :3] + light.BLACK) / lit
    trust *= resize(1 - occlusion.strands(resize(albedo, 2 * occlusion.SIZE, 2 * occlusion.SIZE)), size, size)
    albedo = _with_lips(_evened(uv.inpaint_symmetric(albedo, trust)), masks.lips)
    contrast = masked_mean(albedo.clamp_min(0.02).log().mean(1, keepdim=True).square(), masks.skin).sqrt()
    albedo = albedo.clamp_min(0.02) ** (_CONTRAST / contrast).clamp(max=1)
    # Far from anything that was seen, plain skin is the best guess.
    known = resize(smoothstep(blur(resize(torch.maximum(trust, trust.flip(3)), 48, 48), 2.5), 0.0, 0.6), size, size)
    iris = iris_in_photo(seen[:, :3], masks.eyes)
    return Albedo(
        1 + (albedo - 1) * known,
        trust,
        masked_mean(lit.log(), masks.skin),
        iris,
        iris_pattern(plate[:, :3], portrait.mesh, portrait.expression),
    )


def _evened(albedo: Tensor) -> Tensor:
    """Without broad shade on the outer cheeks. A photo sees them edge-on; a turned head would show a smudge."""
    x, y = (pixel_centres(48, 48, albedo.device) / 24 - 1).split(1, dim=1)
    cheeks = smoothstep(x.abs(), 0.3, 0.55) * smoothstep(y, -0.25, -0.05) * smoothstep(y, 0.55, 0.25)
    shade = weighted_blur(resize(albedo, 48, 48), uv.regions(albedo.device, 48).skin + 1e-4, 1.3)
    return albedo / resize(1 + (shade - 1) * cheeks, *albedo.shape[2:])


def _with_lips(albedo: Tensor, lips: Tensor) -> Tensor:
    """Lips that are lighter than the skin around them, as on a dark or shiny face, would vanish on other skin."""
    mean = masked_mean(albedo, lips)
    return albedo * torch.lerp(torch.ones_like(mean), (mean.new_tensor(_LIPS).view(3, 1, 1) / mean).clamp(max=1), lips)
