"""Train a ranker, make its lists diverse, and know how good each list is before you serve it."""

import os

import lazy_loader

# OpenMP's threads spin for milliseconds as they wait for each other, which makes LightGBM tens of
# times slower when another program wants a core. The library reads this once, as it is loaded.
if "OMP_WAIT_POLICY" not in os.environ:
    os.environ.setdefault("GOMP_SPINCOUNT", "1000")

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
