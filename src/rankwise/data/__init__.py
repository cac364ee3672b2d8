"""The five nouns, their splits and the distances between items."""
