"""Writing a network as ONNX, with its weights stored in half precision."""

import copy
import io
import warnings

import numpy as np
import onnx
import torch

from .networks import Descriptor, Finder

_LARGE = 1024  # Smaller tensors stay in single precision.


def to_onnx(network: Finder | Descriptor, pixels: int) -> bytes:
    buffer, names = io.BytesIO(), list(network.OUTPUTS)
    # The tracing exporter folds batch norms into convolutions; it warns that it is the older one.
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            copy.deepcopy(network).cpu().eval(),
            (torch.zeros(2, pixels, pixels, dtype=torch.uint8),),
            buffer,  # type: ignore[arg-type]
            input_names=["crops"],
            output_names=names,
            dynamic_axes={name: {0: "n"} for name in ("crops", *names)},
            opset_version=17,
            dynamo=False,
        )
    model = onnx.load_from_string(buffer.getvalue())
    for node in model.graph.node:
        node.doc_string = ""
    for tensor in model.graph.initializer:
        values, name = onnx.numpy_helper.to_array(tensor), tensor.name
        if values.dtype == np.float32 and values.size >= _LARGE:
            tensor.CopyFrom(onnx.numpy_helper.from_array(values.astype(np.float16), f"{name}.half"))
            widen = onnx.helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT)
            model.graph.node.insert(0, widen)
    return bytes(model.SerializeToString())
