"""Training, ranking and re-ranking on Dask, with the kernels that one machine uses."""

from rankwise.cluster.jobs import Cluster

__all__ = ["Cluster"]
