"""The names of models, `load`, and other systems' model formats."""
