"""Memory and traffic of `ials` with 64 factors on two local Dask workers, at two sizes.

Traffic is what loopback carried, so it counts every hop. Linux only.
"""

import re
import tempfile
import time
from pathlib import Path

import numpy as np

import rankwise as rw
from benchmarks import shapes


def peak_megabytes():
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) * 1024 / 1e6


def loopback_megabytes():
    return int(re.search(r"lo:\s*(\d+)", Path("/proc/net/dev").read_text())[1]) / 1e6


def on_a_cluster(folder, iterations):
    from distributed import Client, LocalCluster

    local = LocalCluster(2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0")
    with local, Client(local) as client, rw.Cluster(client) as cluster:
        start, sent = time.perf_counter(), loopback_megabytes()
        model = cluster.fit(rw.IALS(factors=64, iterations=iterations), folder)
        seconds, sent = time.perf_counter() - start, loopback_megabytes() - sent
        return model, seconds, sent, max(client.run(peak_megabytes).values())


def measure():
    for shape in (shapes.NETFLIX.scaled(0.5), shapes.NETFLIX.scaled(2)):
        with tempfile.TemporaryDirectory() as folder:
            likes = shapes.generate(shape)[0].sample(fraction=1, shuffle=True, seed=0)
            for at, part in enumerate(likes.iter_slices(1_000_000)):
                part.write_parquet(f"{folder}/{at}.parquet")
            fewer = on_a_cluster(folder, 2)[2]
            model, seconds, sent, peak = on_a_cluster(folder, 6)
            start = time.perf_counter()
            alone = model.clone().fit(rw.read_interactions(folder))
            seconds_alone = time.perf_counter() - start
        lists = [each.rank(users=np.arange(5000)).item for each in (model, alone)]
        each = (sent - fewer) / 4
        yield {
            "likes": f"{shape.likes:,}",
            "users": f"{shape.users:,}",
            "seconds": seconds,
            "on one machine": seconds_alone,
            "a worker's peak, MB": round(peak),
            "MB sent once": round(sent - 6 * each),
            "MB sent each iteration": round(each),
            "places the same": f"{np.mean(lists[0] == lists[1]):.1%}",
        }
