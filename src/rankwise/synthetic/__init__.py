"""Invented data with the structure of the real thing, for the demo, tests and benchmarks."""
