"""Signals: numbers that describe a list before anyone has judged it."""
