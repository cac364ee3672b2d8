"""`create_app` under plain uvicorn, where each request passes through all of FastAPI's layers.

Run as `python -m benchmarks.servers.mounted MODEL`.
"""

import sys

from threadpoolctl import threadpool_limits

import rankwise as rw
from benchmarks.servers.client import run_on_loopback

if __name__ == "__main__":
    app = rw.create_app(rw.load(sys.argv[1], threads=1))
    threadpool_limits(1, "blas")
    run_on_loopback(app)
