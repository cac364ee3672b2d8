"""Models on `Documents`."""
