"""The shading that comes and goes with an expression: out of B's photo, and across from A's frames."""

import torch
from torch import Tensor

from aia_core.ops.arrays import Floats
from aia_core.ops.convert import from_floats, luma
from aia_core.ops.filters import blur, resize, smoothstep, weighted_blur
from aia_core.ops.raster import pixel_centres
from aia_core.render import light, uv
from aia_core.render.face_model import face_model

SIZE = 96
_NOISE = 0.02  # A log ratio. Smaller changes come from grain and from the mesh's jitter.
_DEEPEST = 0.25
_SMOOTHED = 0.8  # The share of a full smile's folds that goes.


def with_expression(colour: Tensor, own: Floats, wanted: Floats) -> Tensor:
    """An albedo (1, 3, S, S) whose photo shows the actions `own`, as it would be under the actions `wanted`.

    The average smile's shading is exchanged, and since nobody's folds lie just where the average ones do, what is left
    of them is smoothed.
    """
    size, more = colour.shape[2], float(wanted[0] - own[0])
    smile = from_floats(face_model().action_shading[0], colour.device)[None, None]
    skin = uv.regions(colour.device, 2 * SIZE).skin
    level = resize(colour, 2 * SIZE, 2 * SIZE).clamp_min(0.05).log()
    change = more * resize(smile, 2 * SIZE, 2 * SIZE) * smoothstep(blur(skin, 2), 0.2, 0.8)
    if more < 0:
        folds = weighted_blur(level + change, skin, 1.0) - weighted_blur(level + change, skin, 9.0)
        change = change + more * _SMOOTHED * folds * skin * _around_the_mouth(colour.device)
    return colour * resize(change, size, size).exp()


def _around_the_mouth(device: torch.device) -> Tensor:
    x, y = (pixel_centres(2 * SIZE, 2 * SIZE, device) / SIZE - 1).split(1, dim=1)
    beside = smoothstep(x.abs() - 0.3 * y, 0.1, 0.2) * smoothstep(x.abs(), 0.7, 0.55)
    return beside * smoothstep(y, -0.15, 0.0) * smoothstep(y, 0.75, 0.55)


def skin_detail(plates: Tensor, meshes: Tensor) -> tuple[Tensor, Tensor]:
    """(B, 1, 96, 96) each: the log brightness that is too fine to count as light, and the weight of the evidence."""
    seen, cosine = uv.unwrap_coarse(torch.cat([luma(plates[:, :3]), plates[:, 4:]], dim=1), meshes, SIZE)
    weight = smoothstep(seen[:, 1:], 0.7, 1.0) * smoothstep(cosine, 0.3, 0.6)
    level = (seen[:, :1] + light.BLACK).log()
    return level - weighted_blur(level, weight + 1e-6, 2.5), weight


def expression_ratio(detail: Tensor, weight: Tensor, usual: Tensor) -> Tensor:
    """The expression ratio image: each frame's `skin_detail` over the person's usual one, so only wrinkles that move.

    Where the usual skin has marks of its own, a slip of the mesh would show them, so less is taken there.
    """
    plain = smoothstep(blur(usual.abs(), 1.5), 0.08, 0.03)
    change = blur((detail - usual) * weight, 0.6) * plain
    return (_DEEPEST * torch.tanh(torch.nn.functional.softshrink(change, _NOISE) / _DEEPEST)).exp()
