"""Read an ONNX file's weights. The onnx package would bring its own protobuf into a host, for this one call."""

from collections.abc import Iterator

import numpy as np

from aia_core.ops.arrays import Floats

_GRAPH, _INITIALIZER = 7, 5  # Field numbers, from onnx.proto.
_DIMS, _TYPE, _FLOATS, _NAME, _RAW = 1, 2, 4, 8, 9
_TYPES = {1: "<f4", 3: "i1", 7: "<i8"}


def initializers(model: bytes) -> dict[str, Floats]:
    """Each stored tensor, by name, as float32."""
    graph = dict(_fields(memoryview(model)))[_GRAPH]
    tensors = {}
    for tensor in (value for number, value in _fields(graph) if number == _INITIALIZER):
        fields = dict(listed := list(_fields(tensor)))
        values = np.frombuffer(fields.get(_RAW) or fields[_FLOATS], _TYPES[_varint(fields[_TYPE], 0)[0]])
        shape = [_varint(value, 0)[0] for number, value in listed if number == _DIMS]
        tensors[bytes(fields[_NAME]).decode()] = values.astype(np.float32).reshape(shape)
    return tensors


def _fields(message: memoryview) -> Iterator[tuple[int, memoryview]]:
    """A protobuf message's fields, by number, still encoded. These messages hold only integers and byte strings."""
    at = 0
    while at < len(message):
        key, start = _varint(message, at)
        value, at = _varint(message, start)
        if key & 7:
            start, at = at, at + value
        yield key >> 3, message[start:at]


def _varint(data: memoryview, at: int) -> tuple[int, int]:
    """The integer that begins at `at`, and where it ends."""
    end = next(index for index in range(at, len(data)) if data[index] < 128) + 1
    return sum((byte & 127) << 7 * place for place, byte in enumerate(data[at:end])), end
