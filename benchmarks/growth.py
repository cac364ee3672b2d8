"""Each job's time and memory as its data grows tenfold, with the catalogue held fixed.

Memory is the peak of what NumPy and Python allocate during the job.
"""

import tempfile
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np

import rankwise as rw
from benchmarks import shapes
from benchmarks.timing import timed
from rankwise.reports import figures
from rankwise.synthetic.documents import generate_documents

SIZES = [1, 3, 10]


def jobs(size, folder):
    data, items = shapes.nouns(shapes.MOVIELENS_20M.scaled(size / 5))
    documents, model = generate_documents(400 * size, 50, length=100)[0], rw.RankALS().fit(data)
    rw.write(documents, folder / "documents.txt")
    run, truth = model.rank(n=100), data.to_judgments()
    return {
        "fit rankals": partial(rw.RankALS().fit, data),
        "fit ials": partial(rw.IALS(factors=64).fit, data),
        "top 20": model.rank,
        "msd": partial(rw.diversify, run, items, strength=0.1),
        "measures": partial(rw.evaluate, truth, run, ["ndcg@10", "map"]),
        "read LETOR": partial(rw.read_letor, folder / "documents.txt"),
        "fit lambdamart": partial(rw.LambdaMART(trees=30, leaves=31).fit, documents),
    }


def measure():
    with tempfile.TemporaryDirectory() as folder:
        for size in SIZES:
            for name, job in jobs(size, Path(folder)).items():
                seconds = timed(job, 3).seconds
                tracemalloc.start()
                job()
                peak = tracemalloc.get_traced_memory()[1]
                tracemalloc.stop()
                yield {"job": name, "size": size, "seconds": seconds, "MB": peak / 1e6}


def draw(rows, path):
    figure, panels = figures.new_figure(2, height=3.6, share_y=True)
    for axes, (column, title) in zip(panels, [("seconds", "Time"), ("MB", "Memory")], strict=True):
        axes.loglog(SIZES, SIZES, "--", color=figures.MUTED, label="in proportion")
        for at, name in enumerate(dict.fromkeys(row["job"] for row in rows)):
            values = np.array([row[column] for row in rows if row["job"] == name])
            style = {"color": figures.colour(at), "marker": figures.marker(at), "markersize": 4}
            axes.loglog(SIZES, values / values[0], label=name, **style)
        figures.label(axes, title=title, x="size of the data")
        axes.minorticks_off()
        axes.set_xticks(SIZES, [f"{size}×" for size in SIZES])
        axes.set_yticks(SIZES, [f"{size}×" for size in SIZES])
    figures.legend(panels[0], "upper left")
    path.write_bytes(figures.to_png(figure, dpi=100))
