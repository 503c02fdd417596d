"""Retraining the networks that ship with handfarm. Needs the extra `learn`."""
