"""Hyperband searches."""
