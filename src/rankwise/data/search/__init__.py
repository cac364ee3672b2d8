"""Queries' documents, with their features, grades and clicks."""
