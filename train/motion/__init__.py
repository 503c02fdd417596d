"""Training and scoring the detector of moving gestures."""
