"""Finding hands in depth frames and naming their postures."""

import os

# Unless told so before it loads, ONNX Runtime keeps a device ID and reports its use to its makers.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
