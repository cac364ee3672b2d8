"""Time and peak memory of whole commands on large files. Linux only."""

import tempfile
from pathlib import Path

import polars as pl

from benchmarks import shapes
from benchmarks.timing import in_a_process

YAHOO = """
import rankwise as rw
from rankwise.synthetic.documents import generate_documents
documents = generate_documents(int(sys.argv[2]), 700)[0]
settings = {"epochs": 1} if sys.argv[1] != "blend" else None
ranker = rw.ColumnRanker(column=1)
rw.Forecaster(ranker, method=sys.argv[1], method_settings=settings).fit(documents)
"""
JOBS = {
    "Netflix": (shapes.NETFLIX, ["rankals msd --gain 0.05", "ials msd --gain 0.05"]),
    "A million items": (
        shapes.MILLION_ITEMS,
        ["rankals msd --gain 0.05", "rankals lapdq-min --strength 1e-8"],
    ),
    "100,000 items, for a horizon": (shapes.LARGE_SHOP, ["stack msd --gain 0.05 --horizon 28d"]),
}


def from_file_to_lists(name, shape, choices, folder):
    likes, items = shapes.generate(shape)
    timed = any("--horizon" in choice for choice in choices)
    (shapes.at_random_times(likes, 365) if timed else likes).write_csv(folder / "likes.csv")
    items.write_csv(folder / "items.csv")
    for choice in choices:
        model, *method = choice.split()
        flags = ["--model", model, "--items", "items.csv", "--diversity", *method]
        steps = {
            f"`train`, {model}, {method[0]}": ["train", "likes.csv", *flags, "--out", "m.rw"],
            "`rank` everyone": ["rank", "m.rw", "--out", "lists.parquet"],
        }
        for job, command in steps.items():
            seconds, peak = in_a_process(*command, cwd=folder)
            yield {"shape": name, "job": job, "seconds": seconds, "peak, MB": peak}
        assert pl.read_parquet(folder / "lists.parquet").height == 20 * shape.users


def measure(scale=1.0):
    """Below a tenth of the size there is one job of each kind, since the rest would add nothing."""
    few = 1 if scale < 0.1 else None
    with tempfile.TemporaryDirectory() as folder:
        for name, (shape, choices) in list(JOBS.items())[:few]:
            yield from from_file_to_lists(name, shape.scaled(scale), choices[:few], Path(folder))
    for method in ("blend", "transformer")[:few]:
        seconds, peak = in_a_process(method, max(round(19_944 * scale), 40), code=YAHOO)
        job = f"Fit `{method}`" + ", one epoch" * (method != "blend")
        yield {"shape": "Yahoo", "job": job, "seconds": seconds, "peak, MB": peak}
