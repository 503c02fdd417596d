"""Finding and posing hands with two small neural networks."""
