"""Turning renders and labelled frames into the vectors that a model is fitted to."""
