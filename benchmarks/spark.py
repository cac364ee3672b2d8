"""`ials` on two Dask workers beside Spark's ALS in local mode, from Parquet files to factors.

Both have the same factors, iterations and confidence, and neither's start-up is timed. Spark
multiplies its ridge by each row's number of likes, so it is shown with several. It needs Java and
`pip install pyspark`.
"""

import tempfile
import time
from pathlib import Path

import numpy as np

import rankwise as rw
from benchmarks import peers, real, shapes
from benchmarks.timing import THREADS

FACTORS, ITERATIONS, ALPHA, JUDGED = 64, 6, 5.0, 5000
RIDGES = (0.1, 0.5)


def with_spark(folder, ridges):
    """Yield the seconds, and the users' and items' vectors, for each ridge."""
    from pyspark.ml.recommendation import ALS
    from pyspark.sql import SparkSession, functions

    builder = SparkSession.builder.master(f"local[{THREADS}]").config("spark.driver.memory", "8g")
    builder = builder.config("spark.ui.enabled", "false").config("spark.driver.host", "127.0.0.1")
    with builder.getOrCreate() as spark:
        for ridge in ridges:
            start = time.perf_counter()
            likes = spark.read.parquet(str(folder)).withColumn("rating", functions.lit(1.0))
            settings = {"rank": FACTORS, "maxIter": ITERATIONS, "alpha": ALPHA, "regParam": ridge}
            blocks = {"numUserBlocks": THREADS, "numItemBlocks": THREADS}
            model = ALS(implicitPrefs=True, seed=0, **settings, **blocks).fit(likes)
            seconds, sides = time.perf_counter() - start, (model.userFactors, model.itemFactors)
            yield seconds, *({row.id: row.features for row in side.collect()} for side in sides)


def measure(scale=1.0):
    import pyspark  # before any work is done

    likes = rw.Interactions.from_frame(shapes.generate(shapes.MOVIELENS_20M.scaled(scale))[0])
    train, test = likes.split(0.1, by="random")
    rows = np.flatnonzero(test.users.find(train.users) >= 0)[:JUDGED]
    users = train.users.take(rows)
    test = test.keep(users.find(test.users)[test.user] >= 0)

    def row(tool, seconds, run):
        ndcg = rw.evaluate(test, run, "ndcg@20")["ndcg@20"]
        return {"likes": f"{len(train):,}", "tool": tool, "seconds": seconds, "nDCG@20": ndcg}

    with tempfile.TemporaryDirectory() as name:
        frame = train.to_frame().select("user", "item")
        for at, part in enumerate(frame.iter_slices(len(frame) // 4 + 1)):
            part.write_parquet(f"{name}/{at}.parquet")
        with rw.Cluster("local", threads=THREADS) as cluster:
            model = rw.IALS(factors=FACTORS, iterations=ITERATIONS, alpha=ALPHA)
            start = time.perf_counter()
            model = cluster.fit(model, name)
            seconds = time.perf_counter() - start
        yield row("rankwise on Dask", seconds, model.rank(users=users))
        for ridge, (seconds, *sides) in zip(
            RIDGES, with_spark(Path(name), real.some(RIDGES, scale)), strict=False
        ):
            vectors = [
                np.array([side[each] for each in ids.to_list()], np.float32)
                for side, ids in zip(sides, (train.users, train.items), strict=True)
            ]
            run = peers.run_of(train, rows, *vectors, peers.matrix_of(train))
            yield row(f"Spark {pyspark.__version__}, regParam {ridge:g}", seconds, run)
