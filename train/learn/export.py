"""Writing a network as ONNX: convolutions in 8 bits, and other large weights in half precision."""

import copy
import logging
import tempfile
import warnings
from pathlib import Path

import numpy as np
import onnx
import torch
from onnxruntime import quantization

from ...core.arrays import Bytes
from .networks import Descriptor, Finder

_LARGE = 1024  # Smaller tensors stay in single precision.
_SAMPLES = 256


class _Samples(quantization.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, crops: Bytes) -> None:
        self._feeds = [{"crops": crops[:: max(len(crops) // _SAMPLES, 1)]}]

    def get_next(self) -> dict[str, Bytes] | None:
        return self._feeds.pop() if self._feeds else None


def _quantise(path: Path, crops: Bytes, exact: int) -> None:
    """The trunk but its first `exact` steps, which need every millimetre of their input."""
    kinds = ("Conv", "Add", "Relu")
    trunk = [n.name for n in onnx.load(path).graph.node if n.op_type in kinds and "trunk" in n.name]
    logging.disable(logging.WARNING)  # It advises a step that a traced graph does not need.
    try:
        quantization.quantize_static(
            path,
            path,
            _Samples(crops),
            per_channel=True,
            reduce_range=True,  # Full 8-bit weights overflow on processors without VNNI.
            activation_type=quantization.QuantType.QUInt8,
            nodes_to_quantize=trunk[exact:],
        )
    finally:
        logging.disable(logging.NOTSET)


def _halve(model: onnx.ModelProto) -> None:
    for tensor in model.graph.initializer:
        values, name = onnx.numpy_helper.to_array(tensor), tensor.name
        if values.dtype == np.float32 and values.size >= _LARGE:
            tensor.CopyFrom(onnx.numpy_helper.from_array(values.astype(np.float16), f"{name}.half"))
            widen = onnx.helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT)
            model.graph.node.insert(0, widen)


def to_onnx(network: Finder | Descriptor, crops: Bytes, *, quantised: bool = True) -> bytes:
    """`crops` are typical inputs, which set the range of each layer's 8 bits."""
    names = list(network.OUTPUTS)
    # The tracing exporter folds batch norms into convolutions; it warns that it is the older one.
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            copy.deepcopy(network).cpu().eval(),
            (torch.from_numpy(crops[:2]),),
            path := Path(scratch, "network.onnx"),
            input_names=["crops"],
            output_names=names,
            dynamic_axes={name: {0: "n"} for name in ("crops", *names)},
            opset_version=17,
            dynamo=False,
        )
        if quantised:
            _quantise(path, crops, 3 if isinstance(network, Descriptor) else 1)
        model = onnx.load(path)
    for node in model.graph.node:
        node.doc_string = ""
    _halve(model)
    return bytes(model.SerializeToString())
