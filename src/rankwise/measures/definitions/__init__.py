"""The measures of accuracy. The first line of each one's docstring is its help."""
