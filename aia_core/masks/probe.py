"""Linear probes that tell a face from what covers it in one picture, from SFace's early layers and from colour.

`tools/fit_occlusion_probe.py` computes their coefficients.
"""

import functools
import itertools
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor

from aia_core.geometry.align import within
from aia_core.geometry.mesh import rotated_box_around
from aia_core.masks.face_region import FaceRegion
from aia_core.ops.arrays import Floats
from aia_core.ops.filters import resize
from aia_core.ops.raster import grid_sample
from aia_core.runtime import assets
from aia_core.runtime.litert import normalise_exposure
from aia_core.runtime.sface_network import activations

MODELS = (assets.SFACE,)
KINDS = ("plain", "patterned", "lettering", "strands", "glasses")
TABLE = Path(__file__).with_suffix(".csv")
_LAYERS = ("conv_4", "conv_6", "conv_8")
_CHIP, _REACH = 128, 1.35  # Pixels, and face heights.


def deep_features(region: FaceRegion) -> tuple[list[Tensor], Tensor]:
    """Each layer's (1, C, h, w) over an upright chip, and (1, 2, H, W): where the region's pixels lie in the chip."""
    square = replace(rotated_box_around(region.mesh), side=_REACH * region.size)
    chip = normalise_exposure(square.cut(region.rgb, _CHIP, cv2.BORDER_REPLICATE))
    wanted = (x for name, x in activations(torch.from_numpy(chip)[None].permute(0, 3, 1, 2).float()) if name in _LAYERS)
    corners = torch.from_numpy(within(square, np.array([[0.5, 0.5], [1.5, 0.5], [0.5, 1.5]])) * 2 - 1).float()
    origin, across, down = corners[..., None, None]
    rows, columns = (torch.arange(side) for side in region.rgb.shape[:2])
    where = origin + (across - origin) * columns + (down - origin) * rows[:, None]
    return list(itertools.islice(wanted, len(_LAYERS))), where[None]


def colour_features(region: FaceRegion, from_skin: tuple[Floats, Floats]) -> Floats:
    """(C, H, W): how unlike skin each pixel is, and how far it stands out from its surroundings."""
    on_mesh = (region.inset > 0).astype(np.float32)
    luma, red, yellow = cv2.split(region.colour)
    odd = [np.tanh(part / limit) for part in from_skin for limit in (0.7, 2)]
    thin = [
        np.tanh(cv2.morphologyEx(plane, kind, np.ones((7, 7), np.uint8)) * 2)
        for plane in (luma, red, yellow)
        for kind in (cv2.MORPH_TOPHAT, cv2.MORPH_BLACKHAT)
    ]
    anywhere = [*(part * on_mesh for part in odd), *thin, on_mesh]
    return np.stack([*anywhere, *(part * region.skin for part in anywhere), np.ones_like(on_mesh)])


@functools.cache
def _coefficients() -> Tensor:
    """(kinds, features): for each layer its values and then their magnitudes, and last the colour features."""
    return torch.from_numpy(np.loadtxt(TABLE, np.float32, delimiter=",", skiprows=1).T.copy())


def log_odds(region: FaceRegion, from_skin: tuple[Floats, Floats]) -> Floats:
    """(kinds, H, W): for each of `KINDS`, the log odds that a pixel shows it rather than the face."""
    (layers, where), colours = deep_features(region), torch.from_numpy(colour_features(region, from_skin))
    parts = [part for layer in layers for part in (layer[0], layer[0].abs())]
    *deep, shallow = _coefficients().split([len(part) for part in (*parts, colours)], dim=1)
    maps = (torch.einsum("kc,chw->khw", rows, part)[None] for rows, part in zip(deep, parts, strict=True))
    summed = torch.cat([resize(one, *layers[0].shape[2:]) for one in maps]).sum(0, keepdim=True)
    return (grid_sample(summed, where)[0] + torch.einsum("kc,chw->khw", shallow, colours)).numpy()
