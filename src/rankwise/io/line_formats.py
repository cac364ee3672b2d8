"""Writing the formats whose fields are parted by spaces: TREC runs, qrels and LETOR."""

import io
from collections.abc import Iterator

import numpy as np
import polars as pl

from rankwise.core.errors import OutputError
from rankwise.core.ragged import place_in_row, row_of_each
from rankwise.core.types import Codes, Doubles
from rankwise.data.ids import Ids
from rankwise.data.judgments import Judgments
from rankwise.data.run import Run
from rankwise.data.search.documents import Documents

_BATCH_CELLS = 2**20


def trec_lines(run: Run) -> Iterator[bytes]:
    columns = {
        "query": _words(run.queries, row_of_each(run.offsets), "TREC", r"\s|^#"),
        "iteration": "Q0",
        "item": _words(run.items, run.item, "TREC"),
        "rank": place_in_row(run.offsets) + 1,
        "score": strictly_falling(run),
        "tag": "rankwise",
    }
    return _lines(pl.DataFrame(columns)) if len(run.item) else iter([])


def qrels_lines(judgments: Judgments) -> Iterator[bytes]:
    columns = {
        "query": _words(judgments.queries, row_of_each(judgments.offsets), "qrels", r"\s|^#"),
        "iteration": "0",
        "item": _words(judgments.items, judgments.item, "qrels"),
        "grade": _grades(judgments.grade),
    }
    return _lines(pl.DataFrame(columns)) if len(judgments.item) else iter([])


def letor_lines(documents: Documents) -> Iterator[bytes]:
    """A table's features are numbered from 1, and documents with no grades get 0."""
    numbers = documents.features.numbers or range(1, len(documents.features) + 1)
    query = _words(documents.queries, row_of_each(documents.offsets), "LETOR", r"[\s#]")
    item = _words(documents.items, documents.item, "LETOR")
    grade = _grades(np.zeros(len(item)) if documents.grade is None else documents.grade)
    size = max(_BATCH_CELLS // len(numbers), 1)
    for start in range(0, len(item), size):
        rows = slice(start, start + size)
        values = pl.DataFrame(documents.values[rows], [str(n) for n in numbers], orient="row")
        yield from _lines(
            values.select(
                grade[rows].alias("grade"),
                ("qid:" + query[rows]).alias("query"),
                *(
                    (f"{name}:" + pl.col(name).cast(pl.String)).alias(name)
                    for name in values.columns
                ),
                ("#docid = " + item[rows]).alias("item"),
            )
        )


def strictly_falling(run: Run) -> Doubles:
    """Return scores that give each list's order on their own, even in single precision.

    trec_eval ignores ranks and breaks ties by id, and before version 10 it held scores as floats.
    A score that does not fall is lowered to the next float below the one before it.
    """
    largest = np.finfo(np.float32).max / 2
    score = np.nan_to_num(run.score).clip(-largest, largest)
    bits = score.astype(np.float32).view(np.int32).astype(np.int64)
    step = np.where(bits < 0, -(bits & 0x7FFFFFFF), bits)  # floats in order, one apart
    # Each list is shifted below the one before it, so that one running minimum serves them all.
    shift = place_in_row(run.offsets) - (row_of_each(run.offsets).astype(np.int64) << 33)
    lowered = np.minimum.accumulate(step + shift) - shift
    single = np.where(lowered < 0, -lowered | 0x80000000, lowered).astype(np.uint32)
    return np.where(lowered == step, score, single.view(np.float32))


def _words(ids: Ids, codes: Codes, form: str, forbidden: str = r"\s") -> pl.Series:
    text = ids.text.gather(codes)
    if len(wrong := text.filter(text.str.contains(forbidden))):
        raise OutputError(
            f"The {form} format cannot hold the id {wrong[0]!r}, because spaces part its fields "
            "and # starts a comment. Write a .csv, .tsv or .parquet file."
        )
    return text


def _grades(grade: Doubles) -> pl.Series:
    return pl.Series(grade).cast(pl.String).str.strip_suffix(".0")


def _lines(frame: pl.DataFrame) -> Iterator[bytes]:
    for part in frame.iter_slices(max(_BATCH_CELLS // frame.width, 1)):
        buffer = io.BytesIO()
        part.write_csv(buffer, separator=" ", include_header=False, quote_style="never")
        yield buffer.getvalue()
