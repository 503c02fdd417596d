"""Finders: the first stage, which locates the hands in a frame."""
