"""The peak memory of training on a log of ten million impressions, from CSV files."""

import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.timing import in_a_process

QUERIES, DOCUMENTS, PLACES, FEATURES = 20_000, 20, 10, 20
PARTS, SESSIONS = 10, 100_000  # in each part


def write_files(folder, scale):
    """Write the log alone, the features alone, and the two joined. Ids are text."""
    rng = np.random.default_rng(0)
    queries, sessions = max(round(QUERIES * scale), 20), max(round(SESSIONS * scale), 100)
    pair = pl.int_range(queries * DOCUMENTS, eager=True)
    values = rng.normal(size=(len(pair), FEATURES)).round(3)
    keys = {
        "query": "query " + (pair // DOCUMENTS).cast(pl.String),
        "item": "sku-" + pair.cast(pl.String),
    }
    features = pl.DataFrame(keys).hstack(pl.DataFrame(values))
    features.write_csv(folder / "features.csv")
    with (folder / "log.csv").open("wb") as alone, (folder / "joined.csv").open("wb") as joined:
        for part in range(PARTS):
            order = rng.random((sessions, DOCUMENTS)).argsort(axis=1)[:, :PLACES]
            row = (rng.integers(queries, size=(sessions, 1)) * DOCUMENTS + order).ravel()
            position = np.tile(np.arange(1, PLACES + 1), sessions)
            appeal = 1 / (1 + np.exp(1 - values[row, 0]))
            rows = features[row].with_columns(
                session=np.arange(len(row)) // PLACES + part * sessions,
                position=position,
                click=(rng.random(len(row)) < appeal / position).astype(np.int8),
            )
            log = rows.select("session", "query", "item", "position", "click")
            log.write_csv(alone, include_header=part == 0)
            rows.write_csv(joined, include_header=part == 0)


def measure(scale=1.0):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_files(folder, scale)
        for where, files in {
            "in a second file": ["log.csv", "features.csv"],
            "in the log's rows": ["joined.csv"],
        }.items():
            flags = ["--model", "lambdamart", "--set", "trees=20", "--out", "model.rw"]
            seconds, peak = in_a_process("train", *files, *flags, cwd=folder)
            yield {f"{FEATURES} features": where, "seconds": seconds, "peak, MB": peak}
