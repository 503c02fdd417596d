"""From a few frames of a shown posture to its table in a recipe."""
