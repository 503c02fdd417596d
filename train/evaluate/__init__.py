"""Measuring a model, and reporting its errors."""
