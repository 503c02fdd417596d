"""The articulated hand: skeleton, population, mesh and postures."""
