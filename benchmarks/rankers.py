"""Each ranker's accuracy over MQ2008's five folds, with its default settings.

A fold trains on three parts, stops or chooses C on the fourth, and is scored once on the fifth.
"""

import argparse
from pathlib import Path

import polars as pl

import rankwise as rw

MEASURES = ["ndcg@10", "map"]
BM25 = 25  # of the whole document
RANKERS = [rw.ColumnRanker(column=BM25), rw.RankSVM(), rw.LambdaMART(), rw.RankNet()]


def folds(data: Path):
    parts = [rw.read_letor(data / "MQ2008" / f"S{number}.txt.gz") for number in range(1, 6)]
    for first in range(5):
        *train, valid, test = parts[first:] + parts[:first]
        yield rw.Documents.concat(train), valid, test


def accuracy(data: Path, rankers=RANKERS) -> pl.DataFrame:
    """Return the columns ranker and fold, and one for each measure."""
    rows = []
    for fold, (train, valid, test) in enumerate(folds(data), 1):
        for ranker in rankers:
            run = ranker.clone().fit(train, valid=valid).rank(test)
            means = rw.evaluate(test, run, MEASURES)
            rows.append({"ranker": ranker.kind, "fold": fold} | {m: means[m] for m in MEASURES})
    return pl.DataFrame(rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    table = accuracy(parser.parse_args().data)
    with pl.Config(tbl_rows=-1, float_precision=4):
        print(table, table.group_by("ranker", maintain_order=True).agg(pl.mean(*MEASURES)))
