"""Finding hands in depth frames and naming their postures."""
