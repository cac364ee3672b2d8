"""A worker's application under plain uvicorn, where a request passes through all FastAPI's layers.

Run as `python -m benchmarks.servers.mounted MODEL`.
"""

import gc
import os
import sys
import tempfile
from pathlib import Path

from benchmarks.servers.client import run_on_loopback


def serve(path):
    import rankwise as rw
    from rankwise.core.threads import serial_blas
    from rankwise.serve.guards import RequireHost

    app = RequireHost(rw.create_app(rw.load(path, threads=1)), ["localhost"])
    gc.freeze()
    with serial_blas():
        run_on_loopback(app)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(dir=Path(sys.argv[1]).parent) as folder:
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = folder  # as in a worker, before it is imported
        serve(sys.argv[1])
