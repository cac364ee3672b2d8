"""A log of events: its rows, their meaning and times, and each user's history."""
