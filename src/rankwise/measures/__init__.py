"""Accuracy, diversity and significance."""
