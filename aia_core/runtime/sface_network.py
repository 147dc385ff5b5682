"""SFace, read from OpenCV's own file and run batched in torch. It is a MobileNet of 27 convolutions."""

from collections.abc import Iterator

import torch
from torch import Tensor
from torch.nn import functional

from aia_core.runtime import assets
from aia_core.runtime.cache import device_cache
from aia_core.runtime.fetch import fetch
from aia_core.runtime.onnx_weights import initializers

_NAMES = ["conv_1", *(f"conv_{block}{part}" for block in range(2, 15) for part in ("_dw", ""))]
_HALVING = ("conv_3_dw", "conv_5_dw", "conv_7_dw", "conv_13_dw")
_BLOCK = 64  # Weights that share a scale and a zero point.

Layer = tuple[Tensor, Tensor, Tensor]


def activations(pictures: Tensor) -> Iterator[tuple[str, Tensor]]:
    """Each convolution's name and output, for (N, 3, H, W) RGB in 0..255."""
    x = (pictures - 127.5) / 128
    for name, (weight, bias, slope) in zip(_NAMES, _weights(pictures.device)[0], strict=True):
        groups, padding = x.shape[1] // weight.shape[1], weight.shape[2] // 2
        x = functional.prelu(functional.conv2d(x, weight, bias, 1 + (name in _HALVING), padding, 1, groups), slope)
        yield name, x


def descriptors(chips: Tensor) -> Tensor:
    """(N, 3, 112, 112) RGB in 0..255 as (N, 128), not normalised."""
    last = next(x for name, x in activations(chips) if name == _NAMES[-1])
    return functional.linear(last.flatten(1), *_weights(chips.device)[1:])


@device_cache()
@torch.inference_mode(False)  # ComfyUI runs nodes in that mode, and a fit could not differentiate such weights.
def _weights(device: torch.device) -> tuple[list[Layer], Tensor, Tensor]:
    """The convolutions and the final projection, with every batch norm folded in."""
    stored = {name: torch.from_numpy(array) for name, array in initializers(fetch(assets.SFACE).read_bytes()).items()}

    def dequantized(name: str) -> Tensor:
        levels, scales, zeros = (stored[f"{name}_{part}"] for part in ("quantized", "scales", "zero_point"))
        blocks = levels.view(*scales.shape, min(_BLOCK, levels.shape[-1]))
        return ((blocks - zeros[..., None]) * scales[..., None]).view(levels.shape)

    def norm(name: str, epsilon: float) -> tuple[Tensor, Tensor]:
        gain = stored[f"{name}_gamma"] / (stored[f"{name}_moving_var"] + epsilon).sqrt()
        return gain, stored[f"{name}_beta"] - gain * stored[f"{name}_moving_mean"]

    layers = []
    for name in _NAMES:
        gain, bias = norm(f"{name}_batchnorm", 1e-3)
        shape = stored[f"{name}_conv2d_weight_shape"].int().tolist()
        weight = (dequantized(f"{name}_conv2d_weight") * gain[:, None]).view(shape)
        slope = stored[f"{name}_relu_gamma"].flatten()
        layers.append((weight.to(device, memory_format=torch.channels_last), bias.to(device), slope.to(device)))
    (gain_in, shift_in), (gain_out, shift_out) = norm("bn1", 2e-5), norm("fc1", 2e-5)
    projection = dequantized("pre_fc1_weight").view(len(gain_out), len(gain_in), -1)
    shift = (projection.sum(2) @ shift_in + dequantized("pre_fc1_bias")) * gain_out + shift_out
    projection = projection.mul_(gain_in[:, None]).flatten(1).mul_(gain_out[:, None])
    return layers, projection.to(device), shift.to(device)
