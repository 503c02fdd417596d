"""Retraining the networks that ship with handfarm. Needs the extra `learn`."""

from ... import recognize as recognize  # It must load before ONNX Runtime does.
