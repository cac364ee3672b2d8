"""Serving a recommender: its lists, and what it knows of users and items since training."""
