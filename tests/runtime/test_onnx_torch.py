import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from onnx.helper import make_graph, make_model, make_node, make_opsetid, make_tensor_value_info

from aia_core.errors import InputError
from aia_core.runtime.onnx_torch import network


def residual_block(path, last="Flatten"):
    """One block of ArcFace's ResNet, and its head."""
    random = np.random.default_rng(0)
    shapes = {"w": (3, 3, 3, 3), "b": 3, "v": 3, "slope": (3, 1, 1), "skip": (3, 3, 1, 1), "fc": (5, 48), "shift": 5}
    weights = [onnx.numpy_helper.from_array(random.random(s, np.float32), name) for name, s in shapes.items()]
    nodes = [
        make_node("BatchNormalization", ["x", "v", "b", "b", "v"], ["norm"], epsilon=0.01),
        make_node("PRelu", ["norm", "slope"], ["bent"]),
        make_node("Conv", ["bent", "w", "b"], ["main"], pads=[1] * 4, strides=[2, 2]),
        make_node("Conv", ["x", "skip"], ["side"], strides=[2, 2]),
        make_node("Add", ["main", "side"], ["sum"]),
        make_node(last, ["sum"], ["flat"]),
        make_node("Gemm", ["flat", "fc", "shift"], ["y"], transB=1),
    ]
    ports = ([make_tensor_value_info(name, onnx.TensorProto.FLOAT, None)] for name in "xy")
    graph = make_graph(nodes, "block", *ports, weights)
    onnx.save(make_model(graph, opset_imports=[make_opsetid("", 11)], ir_version=8), path)
    return path


def test_it_equals_onnx_runtime_and_gives_gradients(tmp_path):
    file, x = residual_block(tmp_path / "block.onnx"), torch.linspace(-1, 1, 384).view(2, 3, 8, 8).requires_grad_()
    y = network(file, x.device)(x)
    (wanted,) = onnxruntime.InferenceSession(str(file)).run(None, {"x": x.detach().numpy()})
    assert y.detach().numpy() == pytest.approx(wanted, abs=1e-3)
    assert torch.autograd.grad(y.sum(), x)[0].abs().min() > 0


def test_an_unknown_operator_is_named(tmp_path):
    with pytest.raises(InputError, match="operator Erf"):
        network(residual_block(tmp_path / "block.onnx", "Erf"), torch.device("cpu"))
