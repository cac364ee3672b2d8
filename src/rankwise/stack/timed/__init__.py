"""`stack` for a horizon: many sources of candidates and signals, and trees that weigh them."""
