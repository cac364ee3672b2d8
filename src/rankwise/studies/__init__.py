"""Comparisons and their reports."""
