"""Put a face that a network has drawn, light and all, onto its frame."""

import torch
from torch import Tensor

from aia_core.ops.filters import smoothstep
from aia_core.ops.raster import grid_sample
from aia_core.render import uv
from aia_core.render.context import RenderContext
from aia_core.types.patch import Patch


def composite(context: RenderContext, drawn: Tensor) -> list[Patch]:
    """The patches, given RGB (B, 3, H, W) over the context's boxes. The eyes and the mouth are taken from it too."""
    regions = uv.regions(drawn.device)
    on_mesh, matte = (context.where != 0).any(1, keepdim=True), context.within(context.matte)
    openings = grid_sample((1 - regions.face) * smoothstep(regions.inset, 0.09, 0.11), context.where) * on_mesh * matte
    face = torch.minimum(context.face + openings, matte)
    return context.patches(torch.lerp(context.within(context.under), context.within(drawn), face), face)
