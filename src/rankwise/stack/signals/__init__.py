"""The sources that serve only inside `stack`, where their signals inform the combiner."""
