"""Training and ranking models over a grid of settings."""
