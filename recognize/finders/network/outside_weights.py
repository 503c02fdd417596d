"""Whether an ONNX graph keeps weights in another file, which ONNX Runtime would go and read.

The `onnx` package is only an extra, so this follows onnx.proto's field numbers itself.
"""

from collections.abc import Iterator

_EXTERNAL_DATA = ("tensor", 13)
_PARTS = {  # For each kind of message, the fields that may lead to a tensor.
    "model": {7: "graph", 20: "training", 25: "function"},
    "training": {1: "graph", 2: "graph"},
    "function": {7: "node", 11: "attribute"},
    "graph": {1: "node", 5: "tensor", 15: "sparse"},
    "node": {5: "attribute"},
    "attribute": {5: "tensor", 6: "graph", 10: "tensor", 11: "graph", 22: "sparse", 23: "sparse"},
    "sparse": {1: "tensor", 2: "tensor"},
    "tensor": {},
}
_VARINT, _SIZED, _FIXED_BYTES = 0, 2, {1: 8, 5: 4}  # protobuf's wire types


def _varint(message: memoryview, start: int) -> tuple[int, int]:
    """The number at `start`, and where it ends."""
    end = next(i for i in range(start, start + 10) if message[i] < 128) + 1
    return sum((byte & 127) << 7 * i for i, byte in enumerate(message[start:end])), end


def _sized_fields(message: memoryview) -> Iterator[tuple[int, memoryview]]:
    at = 0
    while at < len(message):
        key, at = _varint(message, at)
        if (wire := key & 7) == _SIZED:
            size, at = _varint(message, at)
            yield key >> 3 & (1 << 29) - 1, message[at : at + size]
            at += size
        else:
            at = _varint(message, at)[1] if wire == _VARINT else at + _FIXED_BYTES[wire]


def has_outside_weights(graph: bytes) -> bool:
    """It may raise if `graph` is no ONNX at all."""
    # Under this key a tensor names its file. Few graphs hold the word, and the rest are not read.
    todo = [("model", memoryview(graph))] if b"location" in graph else []
    while todo:
        kind, message = todo.pop()
        for number, content in _sized_fields(message):
            if (kind, number) == _EXTERNAL_DATA:
                return True
            if number in _PARTS[kind]:
                todo.append((_PARTS[kind][number], content))
    return False
