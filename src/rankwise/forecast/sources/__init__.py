"""Where lists come from: a ranker, a recommender, or another system's run."""
