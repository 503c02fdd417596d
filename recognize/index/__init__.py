"""The last two stages: looking up a vector's neighbours, and rejecting it if need be."""
