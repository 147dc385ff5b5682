"""The square pictures that the AHS model takes, and the masks of sections 3.2 and 3.3."""

import torch
from torch import Tensor
from torch.nn import functional

from aia_core.geometry.mesh import face_centre, face_size
from aia_core.head.cutout import Cutout
from aia_core.head.matting import grown
from aia_core.head.parts import Parts
from aia_core.ops.convert import from_floats
from aia_core.ops.filters import resize
from aia_core.ops.raster import pixel_centres, sample

_GREY = 0.5
_HEAD, _FACE = 2.4, 1.3  # The sides of the encoders' crops, in face heights.


def squared(view: Tensor, side: int) -> Tensor:
    """A view (1, C, H, W) as (1, C, side, side). Its right or lower edge is repeated to make it square."""
    height, width = view.shape[2:]
    long = max(height, width)
    return resize(functional.pad(view, (0, long - width, 0, long - height), "replicate"), side, side)


def unsquared(square: Tensor, height: int, width: int) -> Tensor:
    long = max(height, width)
    return resize(square, long, long)[..., :height, :width]


def references(head: Cutout, side: int) -> tuple[Tensor, Tensor]:
    """B's head and B's face on grey, (1, 3, side, side) each. Neither shows B's clothes or scene."""
    alone = head.layers[:, 3:4] * (head.layers[:, :3] - _GREY)

    def crop(faces: float) -> Tensor:
        span = round(faces * face_size(head.mesh))
        corner = from_floats(face_centre(head.mesh) - span / 2, alone.device).view(2, 1, 1)
        places = pixel_centres(span, span, alone.device) + corner
        return resize(sample(functional.pad(alone, [1] * 4), places + 1), side, side) + _GREY

    return crop(_HEAD), crop(_FACE)


def head_and_neck(parts: Parts, size: float) -> Tensor:
    """A mask of 0 and 1 that holds the head and neck of a face this tall, loose strands and all."""
    return (grown(torch.maximum(parts.head, parts.neck), 0.05 * size) > 0.5).float()


def boxed(mask: Tensor, margin: float) -> Tensor:
    """The rectangle around a mask, `margin` pixels wider on every side."""
    _, _, rows, columns = mask.nonzero(as_tuple=True)
    box, reach = torch.zeros_like(mask), round(margin)
    top, left = (max(int(along.min()) - reach, 0) for along in (rows, columns))
    box[..., top : int(rows.max()) + reach + 1, left : int(columns.max()) + reach + 1] = 1
    return box
