"""What is particular to the lists of search queries, from a ranker or from another system."""
