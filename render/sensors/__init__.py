"""Sensor models, which give clean depth the faults of real cameras."""
