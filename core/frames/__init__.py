"""Depth frames: their formats, their cameras and the folders that hold them."""

from .frame import Frame, clean_depth
from .listing import find_frames
from .pixels import FrameError
from .reader import FrameReader

__all__ = ["Frame", "FrameError", "FrameReader", "clean_depth", "find_frames"]
