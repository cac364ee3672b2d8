"""Readers, writers, data sets and the model container."""
