"""From a list's signals to its forecast, its interval, and what to do about it."""
