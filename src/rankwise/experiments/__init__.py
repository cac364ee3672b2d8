"""Whether a change paid: assigning users to arms, interleaving, and the analysis."""
