"""Put a face that a network has drawn, light and all, onto a stage."""

import torch
from torch import Tensor

from aia_core.ops.filters import ramp
from aia_core.ops.raster import lookup
from aia_core.render import uv
from aia_core.render.context import Stage
from aia_core.types.patch import Patch


def pasted(ready: Stage, drawn: Tensor) -> list[Patch]:
    """The patches, given RGB (B, 3, H, W) over the stage's boxes. The eyes and the mouth are taken from it too."""
    regions = uv.regions(drawn.device)
    on_mesh, matte = (ready.where != 0).any(1, keepdim=True), ready.within(ready.matte)
    openings = lookup((1 - regions.face) * ramp(regions.inset, 0.09, 0.11), ready.where) * on_mesh * matte
    face = torch.minimum(ready.face + openings, matte)
    return ready.patches(torch.lerp(ready.within(ready.under), ready.within(drawn), face), face)
