"""Fitting the stage that rejects hands in no known posture."""
