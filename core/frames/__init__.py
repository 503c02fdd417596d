"""Depth frames: their formats, their cameras and the folders that hold them."""

from .reader import Frame, FrameReader, clean_depth, find_frames

__all__ = ["Frame", "FrameReader", "clean_depth", "find_frames"]
