"""dlib's face recognition ResNet, read from dlib's own file and run batched in torch."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from aia_core.geometry import landmarks
from aia_core.geometry.align import aligned
from aia_core.geometry.rotated_box import RotatedBox
from aia_core.ops.arrays import Bytes, Floats
from aia_core.ops.convert import in_batches
from aia_core.runtime import assets
from aia_core.runtime.cache import device_cache
from aia_core.runtime.fetch import fetch

_PADDING = 0.25
_BATCH = 16
_MEAN_RGB = (122.782, 117.001, 104.298)
_WIDTHS = (32, 32, 32, 64, 64, 64, 64, 128, 128, 128, 256, 256, 256, 256)
_MATCHED = {9: 2.2, 12: 0.8}  # Blocks, and their weights in a fit.
_HALVING_BLOCKS = (3, 7, 10, 13)

# dlib's five-point template: the eye corners from the picture's right, then its left, then the base of the nose.
_TEMPLATE = np.array([(0.85957, 0.2135), (0.64606, 0.22897), (0.12058, 0.21373), (0.33409, 0.22906), (0.49011, 0.6278)])
_VERTICES = [
    landmarks.RIGHT_EYE_OUTER,
    landmarks.RIGHT_EYE_INNER,
    landmarks.LEFT_EYE_OUTER,
    landmarks.LEFT_EYE_INNER,
    landmarks.NOSE_BASE,
]

Layer = tuple[Tensor, Tensor]


@dataclass(frozen=True)
class DlibEncoder:
    """What `fit` is fitted against by default. docs/tuning.md gives the method behind its two thresholds."""

    device: str = "cpu"
    name: str = "dlib"
    tau: float = 0.93
    same_person: float = 0.93
    pose_allowance: float = 0.07
    size: int = 150
    models: tuple[assets.Asset, ...] = (assets.DLIB_RESNET,)

    def crop_box(self, mesh: Floats) -> RotatedBox:
        return aligned(mesh[_VERTICES, :2], (_TEMPLATE + _PADDING) / (1 + 2 * _PADDING))

    def forward(self, chips: Tensor) -> Tensor:
        """(N, 3, 150, 150) RGB in 0..255 as (N, 128): dlib's own descriptors, not normalised."""
        return _run(chips)[0]

    def features(self, chips: Tensor) -> Tensor:
        """The embedding, and two inner feature maps. A fit to the embedding alone convinces other encoders less."""
        descriptor, blocks = _run(chips)
        maps = (blocks[index] - blocks[index].mean((2, 3), keepdim=True) for index in _MATCHED)
        units = [functional.normalize(part.flatten(1)) for part in (descriptor, *maps)]
        return torch.cat(
            [unit * weight**0.5 for unit, weight in zip(units, (6.0, *_MATCHED.values()), strict=True)], dim=1
        )

    def describe(self, chips: Sequence[Bytes]) -> Floats:
        return in_batches(self.forward, chips, _BATCH, self.device)

    def embed(self, chips: Sequence[Bytes]) -> Floats:
        described = self.describe(chips)
        return np.asarray(described / np.linalg.norm(described, axis=1, keepdims=True))


def _run(chips: Tensor) -> tuple[Tensor, list[Tensor]]:
    """The descriptors, and the output of each residual block."""
    (layers, projection), blocks = _weights(chips.device), []
    pixels = (chips - chips.new_tensor(_MEAN_RGB).view(3, 1, 1)) / 256
    x = functional.max_pool2d(functional.conv2d(pixels, *layers[0], stride=2), 3, 2).relu_()
    for block, (first, second) in enumerate(zip(layers[1::2], layers[2::2], strict=True)):
        halves = block in _HALVING_BLOCKS
        y = functional.conv2d(x, *first, stride=2 if halves else 1, padding=0 if halves else 1).relu_()
        y = functional.conv2d(y, *second, padding=1)
        if halves:  # dlib adds tensors of unequal shape as if the smaller were padded with zeros.
            x = functional.avg_pool2d(x, 2)
            y = functional.pad(y, (0, x.shape[3] - y.shape[3], 0, x.shape[2] - y.shape[2]))
        y[:, : x.shape[1]] += x
        blocks.append(x := y.relu_())
    return x.mean((2, 3)) @ projection, blocks


@device_cache()
@torch.inference_mode(False)  # ComfyUI runs nodes in that mode, and a fit could not differentiate such weights.
def _weights(device: torch.device) -> tuple[list[Layer], Tensor]:
    """The convolutions, each with its affine layer folded in, and the final projection."""
    *records, projection = _parameters(fetch(assets.DLIB_RESNET).read_bytes())
    widths = [32, *(width for width in _WIDTHS for _ in range(2))]
    layers = []
    for index, (convolution, affine) in enumerate(zip(records[::2], records[1::2], strict=True)):
        width, kernel = widths[index], 3 if index else 7
        gain, shift = affine.view(2, width)
        weight = convolution[:-width].view(width, -1, kernel, kernel) * gain.view(-1, 1, 1, 1)
        bias = convolution[-width:] * gain + shift
        layers.append((weight.to(device, memory_format=torch.channels_last), bias.to(device)))
    return layers, projection.view(-1, 128).to(device)


def _parameters(data: bytes) -> list[Tensor]:
    """Each layer's flat parameters: after its name come a version, four dimensions and raw float32."""
    records, at = [], 0
    while found := re.compile(rb"con_4|affine_|fc_2").search(data, at):
        at, numbers = found.end(), []
        for _ in range(7 if found.group() == b"fc_2" else 5):  # The projection first states its two sizes.
            length = data[at] & 0x0F
            numbers.append(int.from_bytes(data[at + 1 : at + 1 + length], "little"))
            at += 1 + length
        count = math.prod(numbers[-4:])
        records.append(torch.from_numpy(np.frombuffer(data, "<f4", count, at).copy()))
        at += 4 * count
    return records


def build(device: str) -> DlibEncoder:
    fetch(assets.DLIB_RESNET)
    return DlibEncoder(device)
