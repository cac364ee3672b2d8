"""Timing a job, here or in a process of its own."""

import statistics
import subprocess
import sys
import time
from typing import Any, NamedTuple

THREADS = 2

# VmHWM starts afresh in a new program, whereas ru_maxrss would start from this process's size.
_REPORTING = """
import atexit, re, sys
atexit.register(lambda: print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]))
"""
_COMMAND = "from rankwise.cli.main import main; main()"


class Timed(NamedTuple):
    seconds: float
    result: Any


def timed(job, repeats=5):
    """Return the median time after one call to warm up, and that call's result."""
    return alternately(job, repeats=repeats)[0]


def alternately(*jobs, repeats=5):
    """Time the jobs in turn, so that a drift in the machine's speed falls on all of them."""
    results = [job() for job in jobs]
    rounds = [[_seconds(job) for job in jobs] for _ in range(repeats)]
    medians = map(statistics.median, zip(*rounds, strict=True))
    return [Timed(*pair) for pair in zip(medians, results, strict=True)]


def _seconds(job):
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def race(job, peer, ours, theirs, check):
    """Return the table's row for two times in seconds."""
    times = {"rankwise, s": ours, "peer, s": theirs, "speed-up": f"{theirs / ours:.2f}×"}
    return {"job": job, "peer": peer} | times | {"check": check}


def in_a_process(*arguments, code=_COMMAND, **options):
    """Run a command, or other code, and return its seconds and its peak memory in MB."""
    start = time.perf_counter()
    command = [sys.executable, "-c", _REPORTING + code, *map(str, arguments)]
    finished = subprocess.run(command, capture_output=True, text=True, **options)
    assert finished.returncode == 0, finished.stderr
    return time.perf_counter() - start, round(int(finished.stdout.split()[-1]) * 1024 / 1e6)
