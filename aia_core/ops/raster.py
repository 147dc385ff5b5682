"""A batched triangle rasteriser, and sampling at the positions it gives.

Positions are in pixels, with the centre of the top left pixel at (0.5, 0.5).
"""

import torch
from torch import Tensor
from torch.nn import functional

from aia_core.runtime.cache import device_cache


def _runs(lengths: Tensor) -> tuple[Tensor, Tensor]:
    """For runs laid end to end: the run that each element is in, and each run's first element."""
    return torch.repeat_interleave(lengths), lengths.cumsum(0) - lengths


def gather_vertices(values: Tensor, numbers: Tensor) -> Tensor:
    """`values[:, numbers]`, which on a CPU takes several times as long."""
    return values.index_select(1, numbers.flatten()).unflatten(1, numbers.shape)


def rasterize(vertices: Tensor, triangles: Tensor, height: int, width: int) -> Tensor:
    """The nearest triangle at each pixel.

    Args:
        vertices: (B, V, 3) x, y and depth; smaller is nearer.
        triangles: (T, 3) vertex numbers.

    Returns:
        (B, H, W) triangle numbers, with T where there is none.
    """
    batch, count = len(vertices), len(triangles)
    corners = gather_vertices(vertices, triangles)
    far_first = corners[..., 2].sum(2).argsort(dim=1, descending=True, stable=True)
    corners = corners[..., :2].gather(1, far_first[..., None, None].expand(-1, -1, 3, 2)).flatten(0, 1)
    corners = corners.gather(1, corners[..., 1].argsort(dim=1, stable=True)[..., None].expand(-1, -1, 2))

    first_row = (corners[:, 0, 1] - 0.5).ceil().clamp(0, height).long()
    owner, offset = _runs((corners[:, 2, 1] - 0.5).ceil().clamp(0, height).long() - first_row)
    row = torch.arange(len(owner), device=owner.device) + (first_row - offset)[owner]
    top, middle, bottom = corners.index_select(0, owner).unbind(1)
    y = row + 0.5

    def crossing(start: Tensor, end: Tensor) -> Tensor:
        x = start[:, 0] + (end[:, 0] - start[:, 0]) * (y - start[:, 1]) / (end[:, 1] - start[:, 1]).clamp_min(1e-9)
        return (x - 0.5).ceil().clamp(0, width).long()

    long_side = crossing(top, bottom)
    short_side = torch.where(y < middle[:, 1], crossing(top, middle), crossing(middle, bottom))
    span, offset = _runs((long_side - short_side).abs())
    first_pixel = (owner // count * height + row) * width + torch.minimum(long_side, short_side)
    pixel = torch.arange(len(span), device=span.device) + (first_pixel - offset).index_select(0, span)

    nearest = pixel.new_zeros(batch * height * width)
    nearest.scatter_reduce_(0, pixel, (owner % count + 1).index_select(0, span), "amax")
    return functional.pad(far_first, (1, 0), value=count).gather(1, nearest.view(batch, -1)).view(batch, height, width)


def interpolate(nearest: Tensor, vertices: Tensor, triangles: Tensor, values: Tensor) -> Tensor:
    """Spread per-vertex `values` (B, V, C) over what `rasterize` drew. Returns (B, C, H, W), zero off the mesh."""
    batch, height, width = nearest.shape
    both = torch.cat([vertices[..., :2], values], dim=2).mT
    corners = both.gather(2, triangles.T.reshape(1, 1, -1).expand(*both.shape[:2], -1)).unflatten(2, (3, -1))
    origin, first, second = corners.unbind(2)
    (ax, ay, a), (bx, by, b), (x, y, base) = (
        part.tensor_split((1, 2), dim=1) for part in (first - origin, second - origin, origin)
    )
    area = ax * by - ay * bx
    slopes = (
        torch.stack([a * by - b * ay, b * ax - a * bx], dim=1) * area.reciprocal().where(area.abs() > 1e-3, 0)[:, None]
    )
    constant = base.addcmul(slopes[:, 0], x, value=-1).addcmul_(slopes[:, 1], y, value=-1)
    planes = functional.pad(torch.cat([slopes.flatten(1, 2), constant], dim=1), (0, 1))
    shown = planes.gather(2, nearest.reshape(batch, 1, -1).expand(-1, planes.shape[1], -1))
    slope_x, slope_y, constant = shown.view(batch, 3, -1, height, width).unbind(1)
    x, y = pixel_centres(height, width, nearest.device)[0]
    return torch.addcmul(constant, slope_x, x).addcmul_(slope_y, y)


@device_cache(maxsize=8)
def pixel_centres(height: int, width: int, device: torch.device) -> Tensor:
    """(1, 2, H, W): the x and y of every pixel. Shared, so never change it in place."""
    x, y = torch.arange(width, device=device) + 0.5, torch.arange(height, device=device) + 0.5
    return torch.stack(torch.meshgrid(x, y, indexing="xy"))[None]


def grid_sample(image: Tensor, where: Tensor, mode: str = "bilinear") -> Tensor:
    """Read `image` (B or 1, C, H, W) at `where` (B, 2, h, w), whose x and y run from -1 to 1 across the image."""
    grid = where.permute(0, 2, 3, 1)
    return functional.grid_sample(image.expand(len(grid), -1, -1, -1), grid, mode, "border", align_corners=False)


def sample(image: Tensor, positions: Tensor, mode: str = "bilinear") -> Tensor:
    """`grid_sample`, with positions in pixels."""
    scale = positions.new_tensor([2 / image.shape[3], 2 / image.shape[2]]).view(1, 2, 1, 1)
    return grid_sample(image, positions * scale - 1, mode)
