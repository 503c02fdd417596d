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
from ...recognize.finders.network.channels import UNITS, ZERO, channels_of
from .networks import Descriptor, Finder, Matrix
from .rounding import round_layers

_INPUT = "channels"
_LARGE = 1024  # Smaller tensors stay in single precision.
_SAMPLES_TO_ROUND, _SAMPLES_FOR_RANGES = 512, 128
_QUANTISED = ("trunk", "votes.fine", "votes.coarse")  # The heads are not.
_KINDS = ("Conv", "Gemm", "Add", "Relu", "Flatten")
_PERCENTILE = 99.98  # Things that are no hand give values ten times a hand's, and may be clipped.


class _Samples(quantization.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, channels: Bytes) -> None:
        self._feeds = [{_INPUT: channels}]

    def get_next(self) -> dict[str, Bytes] | None:
        return self._feeds.pop() if self._feeds else None


class _Given(nn.Module):
    def forward(self, channels: torch.Tensor) -> torch.Tensor:
        return channels.permute(0, 3, 1, 2).float() - ZERO


def _taking_channels(network: Finder | Descriptor) -> Finder | Descriptor:
    """A copy that gives the same answers from `channels_of` its crops."""
    network = copy.deepcopy(network).cpu().eval()
    first = next(part for part in network.modules() if isinstance(part, Matrix))
    (outputs, size, _, inputs), (stride, _) = first.shape, first.stride
    assert (size % 2, stride % 2, first.padding) == (0, 0, 1), "pairs of pixels must fit it"
    first.weight.data.view(first.shape).div_(torch.tensor(UNITS))
    first.shape, first.stride = (outputs, size, size // 2, 2 * inputs), (stride, stride // 2)
    network.channels, first.padding = _Given(), 0
    return network


def _some(crops: Bytes, count: int) -> Bytes:
    return channels_of(crops[:: max(len(crops) // count, 1)])


def _round(network: nn.Module, channels: Bytes) -> None:
    named = (part for name, part in network.named_modules() if name.startswith(_QUANTISED))
    layers = [part for part in named if isinstance(part, Matrix | nn.Linear)]
    round_layers(network, layers, torch.from_numpy(channels))


def _quantise(path: Path, channels: Bytes) -> None:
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
    exact = {nodes[0].input[0]: [{"scale": np.array(1, "f4"), "zero_point": np.array(ZERO, "u1")}]}
    logging.disable(logging.WARNING)
    try:
        with redirect_stdout(io.StringIO()):  # It tells of each step.
            quantization.quantize_static(
                path,
                path,
                _Samples(channels),
                per_channel=True,
                reduce_range=True,  # to `STEPS`
                activation_type=quantization.QuantType.QUInt8,
                nodes_to_quantize=names,
                calibrate_method=quantization.CalibrationMethod.Percentile,
                extra_options={
                    "CalibPercentile": _PERCENTILE,
                    # Its histogram of magnitudes would fail on values that are nearly all equal.
                    "CalibTensorRangeSymmetric": False,
                    "OpTypesToExcludeOutputQuantization": unrounded,
                    "TensorQuantOverrides": exact,
                },
            )
    finally:
        logging.disable(logging.NOTSET)


def _keep_input_as_bytes(model: onnx.ModelProto) -> None:
    """The quantised graph turns them into floats, and those into the same bytes again."""
    readers = {node.input[0]: node for node in model.graph.node if node.input}
    way = [readers[_INPUT]]
    while way[-1].op_type != "DequantizeLinear":
        way.append(readers[way[-1].output[0]])
    way[-1].input[0] = way[0].output[0]
    for node in way[1:-1]:
        model.graph.node.remove(node)
    used = {name for node in model.graph.node for name in node.input}
    for tensor in [own for own in model.graph.initializer if own.name not in used]:
        model.graph.initializer.remove(tensor)


def _halve(model: onnx.ModelProto) -> None:
    for tensor in model.graph.initializer:
        values, name = onnx.numpy_helper.to_array(tensor), tensor.name
        if values.dtype == np.float32 and values.size >= _LARGE:
            tensor.CopyFrom(onnx.numpy_helper.from_array(values.astype(np.float16), f"{name}.half"))
            widen = onnx.helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT)
            model.graph.node.insert(0, widen)


def to_onnx(network: Finder | Descriptor, crops: Bytes, *, quantised: bool = True) -> bytes:
    """`crops` are typical inputs, which set the range of each layer's 8 bits."""
    names, network = list(network.OUTPUTS), _taking_channels(network)
    if quantised:
        _round(network, _some(crops, _SAMPLES_TO_ROUND))
    # The tracing exporter warns that it is the older one.
    with tempfile.TemporaryDirectory() as scratch, warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            network,
            (torch.from_numpy(channels_of(crops[:2])),),
            path := Path(scratch, "network.onnx"),
            input_names=[_INPUT],
            output_names=names,
            dynamic_axes={name: {0: "n"} for name in (_INPUT, *names)},
            opset_version=17,
            dynamo=False,
        )
        if quantised:
            _quantise(path, _some(crops, _SAMPLES_FOR_RANGES))
        model = onnx.load(path)
    if quantised:
        _keep_input_as_bytes(model)
    for node in model.graph.node:
        node.doc_string = ""
    _halve(model)
    return bytes(model.SerializeToString())
