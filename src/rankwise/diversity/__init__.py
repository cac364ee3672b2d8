"""Re-rankers, regularisers, tilt and the search for a gain."""
