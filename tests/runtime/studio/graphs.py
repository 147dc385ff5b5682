"""Small ONNX graphs with the studio models' own inputs and outputs, and answers that are known beforehand."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from aia_core.runtime import assets

PROJECTION = np.roll(np.eye(512, dtype=np.float32), 3, axis=1) * 7
TINT = 0.5


def _save(path, nodes, inputs, outputs, constants):
    def ports(shapes):
        return [helper.make_tensor_value_info(name, TensorProto.FLOAT, shape) for name, shape in shapes.items()]

    held = [numpy_helper.from_array(np.asarray(value), name) for name, value in constants.items()]
    steps = [helper.make_node(op, ins.split(), [out], **(rest[0] if rest else {})) for op, ins, out, *rest in nodes]
    graph = helper.make_graph(steps, path.stem, ports(inputs), ports(outputs), held)
    path.parent.mkdir(parents=True, exist_ok=True)
    onnx.save(helper.make_model(graph, ir_version=8, opset_imports=[helper.make_opsetid("", 13)]), path)


def _floats(values, *shape):
    return np.array(values, np.float32).reshape(shape or np.shape(values))


def encoder(path, rows="None", width=512):
    """A seeded projection of the chip's coarse colours. Its bias makes the answer depend on the input's scale."""
    random = np.random.default_rng(width)
    nodes = [
        ("AveragePool", "input.1", "coarse", {"kernel_shape": [8, 8], "strides": [8, 8]}),
        ("Flatten", "coarse", "flat"),
        ("Gemm", "flat weight bias", "683", {"transB": 1}),
    ]
    constants = {"weight": _floats(random.normal(size=(width, 588))), "bias": _floats(random.normal(size=width) * 10)}
    _save(path, nodes, {"input.1": [rows, 3, 112, 112]}, {"683": [1, width]}, constants)


def swapper(path, size, rows=1):
    """Adds TINT times the source's first three values to the target's three channels."""
    nodes = [
        ("MatMul", "source first", "tint"),
        ("Reshape", "tint shape", "planes"),
        ("Add", "target planes", "output"),
    ]
    constants = {"first": _floats(np.eye(512, 3) * TINT), "shape": [-1, 3, 1, 1], "buff2fs": PROJECTION}
    picture = [rows, 3, size, size]
    _save(path, nodes, {"target": picture, "source": [rows, 512]}, {"output": picture}, constants)


def scrfd(path, stride, column, row, box, points, bias=0.0):
    """One face, at a cell's second anchor, whose score is that cell's mean red plus `bias`."""
    nodes, constants, outputs = [("Conv", "input.1 red bias", "reds")], {}, {}
    for kind, width, planted in (("score", 1, 1), ("box", 4, box), ("points", 10, np.ravel(points))):
        for level in (8, 16, 32):
            values, name = np.zeros((640 // level, 640 // level, 2, width)), f"{kind}{level}"
            if level == stride:
                values[row, column, 1] = planted
            outputs[name], constants[f"{name}_"] = [values[..., 0].size, width], _floats(values, -1, width)
            if kind != "score":
                nodes.append(("Identity", f"{name}_", name))
                continue
            nodes += [
                ("AveragePool", "reds", f"{name}a", {"kernel_shape": [level] * 2, "strides": [level] * 2}),
                ("Reshape", f"{name}a column", f"{name}b"),
                ("Tile", f"{name}b twice", f"{name}c"),
                ("Reshape", f"{name}c column", f"{name}d"),
                ("Mul", f"{name}d {name}_", name),
            ]
    constants |= {"red": _floats([1, 0, 0], 1, 3, 1, 1), "bias": _floats([bias]), "column": [-1, 1], "twice": [1, 2]}
    _save(path, nodes, {"input.1": [1, 3, "?", "?"]}, outputs, constants)


def xseg(path):
    """Sees a face everywhere but in pure blue, given BGR in 0..1."""
    nodes = [("MatMul", "input blue", "blueness"), ("Add", "blueness bias", "logit"), ("Sigmoid", "logit", "output")]
    constants = {"blue": _floats([-200, 200, 200], 3, 1), "bias": _floats([180])}
    _save(path, nodes, {"input": ["N", 256, 256, 3]}, {"output": ["N", 256, 256, 1]}, constants)


def bisenet(path):
    """Calls pure blue hair and all else skin, given RGB with ImageNet's normalisation."""
    weight, bias = np.zeros((19, 3, 1, 1), np.float32), np.full(19, -9, np.float32)
    weight[17, :, 0, 0], bias[17], bias[1] = (-1, -1, 1), -6.7, 0
    nodes = [("Conv", "input weight bias", "output")]
    _save(path, nodes, {"input": [1, 3, 512, 512]}, {"output": [1, 19, 512, 512]}, {"weight": weight, "bias": bias})


def dwpose(path):
    """Puts COCO's right shoulder on a pure red spot and its left shoulder on a pure green one, and sees no more."""
    weight, bias = np.zeros((133, 3, 1, 1), np.float32), np.zeros(133, np.float32)
    weight[6, :, 0, 0], weight[5, :, 0, 0], bias[[5, 6]] = (1, -1, -1), (-1, 1, -1), -5.5
    nodes = [("Conv", "input weight bias", "heat")]
    for name, axis in (("simcc_x", 2), ("simcc_y", 3)):
        nodes += [
            ("ReduceMax", "heat", f"{name}1", {"axes": [axis], "keepdims": 0}),
            ("Resize", f"{name}1 nowhere twice", name),
        ]
    constants = {"weight": weight, "bias": bias, "nowhere": _floats([]), "twice": _floats([1, 1, 2])}
    outputs = {"simcc_x": ["N", 133, 576], "simcc_y": ["N", 133, 768]}
    _save(path, nodes, {"input": ["N", 3, 384, 288]}, outputs, constants)


def write_all(models):
    """Every studio model, where a ComfyUI with ReActor keeps it. The detector points at the sample clip's face."""

    def place(asset):
        return models / asset.folders[0] / asset.name

    eyes = [(-2, -1.5), (2, -1.5), (0, 0), (0, 0), (0, 0)]
    scrfd(place(assets.SCRFD), 32, 10, 9, (4.5, 4.5, 4.5, 4.5), eyes, bias=2)
    encoder(place(assets.SFACE_FULL), rows=1, width=128)
    encoder(place(assets.ARCFACE))
    encoder(place(assets.AURAFACE))
    swapper(place(assets.INSWAPPER), 128)
    swapper(place(assets.HYPERSWAP), 256, rows="N")
    xseg(place(assets.XSEG))
    bisenet(place(assets.BISENET))
    dwpose(place(assets.DWPOSE))
    return models
