"""Each job's time and memory as its data grows tenfold.

The catalogue is held fixed, but for `content` and `--min-distance`, where it grows with the users.
Learned fusion has 3, 9 and 30 runs. Memory is the peak of what NumPy and Python allocate.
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


def noisy_runs(count, queries):
    """Return runs that each see the items' worth through their own noise, and the truth."""
    rng = np.random.default_rng(0)
    worth, runs = rng.normal(size=(queries, 1000)), []
    for _ in range(count):
        score = worth + rng.normal(size=worth.shape) * rng.uniform(1, 3)
        query, item = np.nonzero(score >= np.sort(score)[:, [-100]])
        runs.append(rw.Run.from_frame({"query": query, "item": item, "score": score[query, item]}))
    query, item = np.nonzero(worth > 2)
    return runs, rw.Judgments.from_frame({"query": query, "item": item, "grade": item * 0 + 1})


def with_more_items(size, scale):
    users = round(max(2000 * scale, 30) * size)
    data, items = shapes.nouns(shapes.Shape(users, 2 * users, 10 * users))
    content = rw.Content(regularisation=10).fit(data, items=items)
    factors = rw.IALS(factors=16, regularisation=1, iterations=3).fit(data, items=items)
    return {
        "top 20 by content": content.rank,
        "--min-distance 0.5": partial(factors.rank, min_distance=0.5),
    }


def jobs(size, scale, folder):
    shape = shapes.MOVIELENS_20M.scaled(size * scale / 5)
    data, items = shapes.nouns(shape._replace(items=max(round(shape.items * scale), 200)))
    documents = generate_documents(round(max(400 * scale, 5) * size), 50, length=100)[0]
    model = rw.RankALS().fit(data)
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
        "learned fusion": partial(
            rw.learn_fusion, *noisy_runs(3 * size, max(int(500 * scale), 10))
        ),
    } | with_more_items(size, scale)


def measure(scale=1.0):
    with tempfile.TemporaryDirectory() as folder:
        for size in SIZES:
            for name, job in jobs(size, scale, Path(folder)).items():
                seconds = timed(job, 3 if scale >= 1 else 1).seconds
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
