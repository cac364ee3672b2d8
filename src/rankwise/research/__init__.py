"""The two papers' own material. Nothing on the main path imports it."""
