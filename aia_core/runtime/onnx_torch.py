"""Run a face encoder's ONNX graph in torch, which gives gradients. It knows the operators of ArcFace's ResNets."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from aia_core.errors import InputError
from aia_core.runtime.cache import device_cache
from aia_core.runtime.libraries import require


def _conv(given: dict[str, Any], x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    strides, pads, dilations = given.get("strides", 1), given.get("pads", [0, 0])[:2], given.get("dilations", 1)
    return functional.conv2d(x, weight, bias, strides, pads, dilations, given.get("group", 1))


def _batch_norm(
    given: dict[str, Any], x: Tensor, gain: Tensor, shift: Tensor, mean: Tensor, variance: Tensor
) -> Tensor:
    return functional.batch_norm(x, mean, variance, gain, shift, eps=given.get("epsilon", 1e-5))


_OPERATORS: dict[str, Callable[..., Tensor]] = {
    "Conv": _conv,
    "BatchNormalization": _batch_norm,
    "PRelu": lambda _, x, slope: functional.prelu(x, slope.flatten()),
    "Add": lambda _, x, y: x + y,
    "Sub": lambda _, x, y: x - y,
    "Mul": lambda _, x, y: x * y,
    "AveragePool": lambda given, x: functional.avg_pool2d(x, given["kernel_shape"], given.get("strides", 1)),
    "Flatten": lambda _, x: x.flatten(1),
    "Gemm": lambda given, x, weight, bias: torch.addmm(bias, x, weight.T if given.get("transB") else weight),
}


@device_cache(2)
@torch.inference_mode(False)
def network(file: Path, device: torch.device) -> Callable[[Tensor], Tensor]:
    """The graph's first output as a function of its one input."""
    require(f"fitting against {file.name}", "onnx")
    import onnx

    graph = onnx.load(file).graph
    if unknown := {node.op_type for node in graph.node} - _OPERATORS.keys():
        raise InputError(f"a face cannot be fitted against {file}, which uses the operator {min(unknown)}")
    weights = {one.name: torch.tensor(onnx.numpy_helper.to_array(one)).float().to(device) for one in graph.initializer}
    (first,) = (port.name for port in graph.input if port.name not in weights)
    attributes = [{one.name: onnx.helper.get_attribute_value(one) for one in node.attribute} for node in graph.node]

    def run(x: Tensor) -> Tensor:
        values = {**weights, first: x}
        for node, given in zip(graph.node, attributes, strict=True):
            values[node.output[0]] = _OPERATORS[node.op_type](given, *(values[name] for name in node.input))
        return values[graph.output[0].name]

    return run
