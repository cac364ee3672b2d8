"""Servers on loopback, and a client light enough to leave them the cores."""
