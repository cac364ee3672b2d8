"""What is particular to a recommender's lists: their signals, and where they are learned."""
