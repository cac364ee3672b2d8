"""The comparison of ways to make lists diverse."""
