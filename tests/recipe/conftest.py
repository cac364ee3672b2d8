import polars as pl
import pytest

import rankwise as rw
from rankwise.synthetic.documents import generate_documents
from rankwise.synthetic.ratings import generate_ratings


@pytest.fixture
def files(cli, tmp_path):
    """A log whose columns need naming, its items, and graded documents with theirs."""
    log, items = generate_ratings(300, 80, 6000)
    log = log.with_columns(
        kind=pl.when(pl.col("rating") > 3).then(pl.lit("buy")).otherwise(pl.lit("view")),
        time=pl.int_range(pl.len()).shuffle(0) // 10,
    )
    log.rename({"user": "who"}).write_csv("log.csv", separator="|")
    log.drop("kind", "time").write_csv("plain.csv")
    items.write_csv("items.csv")
    for name, seed in [("graded", 0), ("valid", 1)]:
        documents = generate_documents(queries=60, features=4, seed=seed, length=9)[0]
        rw.write(documents, f"{name}.csv")
    ids = sorted({*documents.items.to_list(), *rw.read_documents("graded.csv").items.to_list()})
    topics = {"item": ids, "tags": [f"topic {at % 3}" for at in range(len(ids))]}
    pl.DataFrame(topics).write_csv("topics.csv")
    return tmp_path
