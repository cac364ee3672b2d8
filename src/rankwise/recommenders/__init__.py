"""Models on `Interactions`."""
