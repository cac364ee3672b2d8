"""Serve exported vectors from a FAISS index.

rankwise export MODEL --to vectors --out vectors
python examples/faiss_index.py vectors ratings.csv > lists.csv
"""

import sys
from pathlib import Path

import faiss
import polars as pl

import rankwise as rw


def lists_from_index(folder: Path, seen: rw.Interactions, n: int = 20) -> pl.DataFrame:
    users, items = (pl.read_parquet(folder / f"{name}.parquet") for name in ("users", "items"))
    index = faiss.IndexFlatIP(items["vector"].dtype.size)
    index.add(items["vector"].to_numpy())
    history = dict(seen.to_frame().group_by("user").agg("item").iter_rows())
    ids, rows = items["id"].to_list(), []
    for user, vector in zip(users["id"], users["vector"].to_numpy(), strict=True):
        # An index knows nothing of histories, so ask for enough to drop the seen items.
        own = set(history.get(user, ()))
        _, found = index.search(vector[None], min(n + len(own), len(ids)))
        unseen = [ids[at] for at in found[0] if ids[at] not in own][:n]
        rows += [(user, item, rank) for rank, item in enumerate(unseen, 1)]
    return pl.DataFrame(rows, ["query", "item", "rank"], orient="row")


if __name__ == "__main__":
    lists = lists_from_index(Path(sys.argv[1]), rw.read_interactions(sys.argv[2]))
    sys.stdout.write(lists.write_csv())
