"""Alternating least squares: the two losses, and the solvers that they share."""
