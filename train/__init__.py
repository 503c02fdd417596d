"""Fitting and measuring models, and retraining the networks."""
