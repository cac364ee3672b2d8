"""The measures of accuracy. Each file holds a function and its record."""
