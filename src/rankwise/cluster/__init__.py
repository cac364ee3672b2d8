"""Training and ranking on Dask."""
