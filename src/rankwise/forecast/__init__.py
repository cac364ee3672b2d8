"""Forecasts of each list's quality."""
