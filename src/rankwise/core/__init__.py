"""Errors, threads, progress and vector operations."""
