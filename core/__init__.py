"""Cameras, frames, the z-buffer, the hand crop and the job runner."""
