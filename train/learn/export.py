"""Writing a network as ONNX: its trunk in 8 bits, and other large weights in half precision."""

import copy
import io
import logging
import tempfile
import warnings
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np
import onnx
import torch
from onnxruntime import quantization
from torch import nn

from ...core.arrays import Bytes
from .networks import Descriptor, Finder, Matrix
from .rounding import round_layers

_LARGE = 1024  # Smaller tensors stay in single precision.
_SAMPLES_TO_ROUND, _SAMPLES_FOR_RANGES = 512, 128
_QUANTISED = ("trunk", "votes.fine", "votes.coarse")  # The first layer and the heads are not.
_KINDS = ("Conv", "Gemm", "Add", "Relu", "Flatten")
_PERCENTILE = 99.98  # Things that are no hand give values ten times a hand's, and may be clipped.


class _Samples(quantization.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, crops: Bytes) -> None:
        self._feeds = [{"crops": crops}]

    def get_next(self) -> dict[str, Bytes] | None:
        return self._feeds.pop() if self._feeds else None


def _some(crops: Bytes, count: int) -> Bytes:
    return crops[:: max(len(crops) // count, 1)]


def _round(network: nn.Module, crops: Bytes) -> None:
    named = (part for name, part in network.named_modules() if name.startswith(_QUANTISED))
    layers = [part for part in named if isinstance(part, Matrix | nn.Linear)]
    round_layers(network, layers[1:], torch.from_numpy(crops))


def _quantise(path: Path, crops: Bytes) -> None:
    # Batch norms are folded first. Each would take its layer out of 8 bits and back.
    quantization.quant_pre_process(path, path, skip_symbolic_shape=True)
    model = onnx.load(path)
    del model.opset_import[1:]  # That lists every domain that ONNX Runtime knows.
    onnx.save(model, path)
    nodes = [node for node in model.graph.node if node.op_type in _KINDS]
    names = [n.name for n in nodes if n.output[0][1:].replace("/", ".").startswith(_QUANTISED)]
    # Several heads read the trunk's last values unrounded. With one, ONNX Runtime would then run
    # the whole of the last layer in floating point.
    last = [node.output[0] for node in nodes if node.output[0].startswith("/trunk")][-1]
    unrounded = ["Gemm"] if sum(last in node.input for node in nodes) > 1 else []
    logging.disable(logging.WARNING)
    try:
        with redirect_stdout(io.StringIO()):  # It tells of each step.
            quantization.quantize_static(
                path,
                path,
                _Samples(crops),
                per_channel=True,
                reduce_range=True,  # to `STEPS`
                activation_type=quantization.QuantType.QUInt8,
                nodes_to_quantize=names[1:],
                calibrate_method=quantization.CalibrationMethod.Percentile,
                extra_options={
                    "CalibPercentile": _PERCENTILE,
                    # Its histogram of magnitudes would fail on values that are nearly all equal.
                    "CalibTensorRangeSymmetric": False,
                    "OpTypesToExcludeOutputQuantization": unrounded,
                },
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
    names, network = list(network.OUTPUTS), copy.deepcopy(network).cpu().eval()
    if quantised:
        _round(network, _some(crops, _SAMPLES_TO_ROUND))
    # The tracing exporter warns that it is the older one.
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            network,
            (torch.from_numpy(crops[:2]),),
            path := Path(scratch, "network.onnx"),
            input_names=["crops"],
            output_names=names,
            dynamic_axes={name: {0: "n"} for name in ("crops", *names)},
            opset_version=17,
            dynamo=False,
        )
        if quantised:
            _quantise(path, _some(crops, _SAMPLES_FOR_RANGES))
        model = onnx.load(path)
    for node in model.graph.node:
        node.doc_string = ""
    _halve(model)
    return bytes(model.SerializeToString())
