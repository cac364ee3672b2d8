"""Accuracy, diversity and significance. `registry.py` lists every measure."""
