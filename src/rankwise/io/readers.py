"""Reading each noun from files."""

import gzip
import os
import re
from pathlib import Path

import numpy as np
import polars as pl

from rankwise.data.documents import Documents
from rankwise.data.features import Features
from rankwise.data.ids import Ids, typed_ids
from rankwise.data.interactions import Interactions
from rankwise.data.items import Items
from rankwise.data.judgments import Judgments
from rankwise.data.run import Run


def _many(paths):
    return [paths] if isinstance(paths, str | os.PathLike) else list(paths)


def _text(path):
    data = Path(path).read_bytes()
    return (gzip.decompress(data) if data[:2] == b"\x1f\x8b" else data).decode()


def _frame(path):
    if str(path).endswith(".parquet"):
        return pl.read_parquet(path)
    text = _text(path)
    frame = pl.read_csv(
        text.encode(), separator="\t" if "\t" in text[:99] else ",", infer_schema=False
    )
    return pl.DataFrame([typed_ids(column) for column in frame])


def _fields(path):
    return [line.split() for line in _text(path).splitlines() if line.strip() and line[0] != "#"]


def _pick(rows, **at):
    return {name: typed_ids(pl.Series([row[i] for row in rows])) for name, i in at.items()}


def read_interactions(paths, *, min_rating=None, weight=None, columns=None, encoding=None):
    frame = pl.concat([_frame(path) for path in _many(paths)])
    return Interactions.from_frame(frame, min_rating=min_rating, weight=weight, columns=columns)


def read_items(path, *, distance="cosine", group=None, columns=None, encoding=None):
    return Items.from_frame(_frame(path), distance=distance, group=group, columns=columns)


def read_letor(paths, *, feature_names=None, encoding=None):
    from dataclasses import replace

    lines = [line for path in _many(paths) for line in _text(path).splitlines()]
    rows = [line.partition("#")[0].split() for line in lines]
    cells = [{int(f.split(":")[0]): float(f.split(":")[1]) for f in row[2:]} for row in rows]
    numbers = sorted(set().union(*cells))
    found = [re.search(r"docid = (\S+)", line) for line in lines]
    documents = Documents.from_arrays(
        np.array([[row.get(n, 0) for n in numbers] for row in cells]),
        typed_ids(pl.Series([row[1][4:] for row in rows])),
        np.array([float(row[0]) for row in rows]),
        item=typed_ids(pl.Series([f[1] for f in found])) if all(found) else None,
    )
    return replace(documents, features=Features.numbered(numbers))


def read_documents(
    paths, *, columns=None, features=None, ignore=None, feature_names=None, encoding=None
):
    if holds_documents(_many(paths)[0]) and ".csv" not in str(paths):
        return read_letor(paths)
    frame = pl.concat([_frame(path) for path in _many(paths)])
    return Documents.from_frame(frame, columns=columns, features=features, ignore=ignore)


def holds_documents(path, *, columns=None, encoding=None):
    return not str(path).endswith(".parquet") and " qid:" in _text(path)[:99]


def read_run(path, *, columns=None, encoding=None):
    if not str(path).endswith(".parquet") and len(_fields(path)[0]) >= 6:
        return Run.from_frame(_pick(_fields(path), query=0, item=2, score=4))
    return Run.from_frame(_frame(path), columns=columns)


def read_judgments(path, *, min_rating=None, graded=False, columns=None, encoding=None):
    if holds_documents(path):
        return read_letor(path).to_judgments()
    if not str(path).endswith(".parquet") and len(_fields(path)[0]) == 4:
        return Judgments.from_frame(_pick(_fields(path), query=0, item=2, grade=3))
    return Judgments.from_frame(_frame(path), min_rating=min_rating, graded=graded, columns=columns)


def read_ids(path, role="user", *, columns=None, encoding=None):
    return Ids.of(typed_ids(pl.Series(_text(path).split())))
