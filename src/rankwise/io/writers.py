"""Writing a table or a noun in the format that its path's extension names."""

import gzip
import io
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, cast

import polars as pl

from rankwise.core.errors import OutputError
from rankwise.core.types import Frame, PathLike
from rankwise.data.catalogue.items import Items
from rankwise.data.judgments import Judgments
from rankwise.data.log.events import Events
from rankwise.data.run import Run
from rankwise.data.search.documents import Documents
from rankwise.data.tables.frames import to_polars
from rankwise.io.atomic import atomic_path, check_output, is_stream
from rankwise.io.line_formats import letor_lines, qrels_lines, trec_lines
from rankwise.io.workbooks import workbook_bytes

Noun = Events | Documents | Items | Judgments | Run

TABLE_FORMATS = [".csv", ".tsv", ".parquet", ".jsonl", ".xlsx"]
_LINE_FORMATS: dict[type, dict[str, Callable[[Any], Iterator[bytes]]]] = {
    Run: {".trec": trec_lines},
    Judgments: {".qrels": qrels_lines},
    Documents: {".txt": letor_lines, ".letor": letor_lines},
}
_BATCH_CELLS = 2**20
_FORMULA = r"^(\s*[=+\-@]|[\t\r])"
ID_COLUMNS = ["query", "user", "item"]


def write(data: Noun | Frame, path: PathLike) -> None:
    """Write a frame or a noun as .csv, .tsv, .parquet, .jsonl or .xlsx, gzipped if .gz follows.

    A run can also be .trec, judgments .qrels, and documents .txt or .letor, which is LETOR.

    >>> write(Run.from_frame({"query": [7], "item": ["a"], "score": [0.5]}), "run.trec")
    >>> Path("run.trec").read_text()
    '7 Q0 a 1 0.5 rankwise\\n'
    """
    form = _format(path, type(data))
    with opened(path) as stream:
        write_to(stream, data, form)


def write_results(frame: pl.DataFrame, path: PathLike) -> None:
    """Write a table of results, in which no name can run as a formula if the file is text."""
    is_text = _format(path, pl.DataFrame) in (".csv", ".tsv")
    write(without_formulas(frame, apart_from=ID_COLUMNS) if is_text else frame, path)


def without_formulas(frame: pl.DataFrame, apart_from: Sequence[str] = ()) -> pl.DataFrame:
    """Put an apostrophe before any text that a spreadsheet would run, headers included.

    >>> without_formulas(pl.DataFrame({"@band": ["=1+1", "a=b"], "gain": [-1, 2]})).write_csv()
    "'@band,gain\\n'=1+1,-1\\na=b,2\\n"
    """
    text = pl.col(pl.String, pl.Categorical, pl.Enum).exclude(apart_from).cast(pl.String)
    quoted = frame.with_columns(text.str.replace(_FORMULA, "'${1}"))
    return quoted.rename(lambda name: re.sub(_FORMULA, r"'\1", name))


def check_table_output(
    path: PathLike | None, inputs: Iterable[PathLike | None] = (), run: bool = False
) -> None:
    """Refuse, before any work is done, a path where a table or run cannot be written."""
    if path is not None:
        check_output(path, [source for source in inputs if source is not None])
        _format(path, Run if run else pl.DataFrame)


@contextmanager
def opened(path: PathLike) -> Iterator[IO[bytes]]:
    """Yield a stream whose bytes appear at `path` all at once, gzipped if it ends in .gz."""
    with atomic_path(path) as partial, partial.open("wb") as stream:
        if Path(path).suffix.lower() != ".gz":
            yield stream
            return
        with gzip.GzipFile("", "wb", compresslevel=4, fileobj=stream, mtime=0) as packed:
            yield cast(IO[bytes], packed)


def write_to(stream: IO[bytes], data: Noun | Frame, form: str) -> None:
    """Python writes the bytes, so that a full disk or a closed pipe raises its usual error."""
    if form not in TABLE_FORMATS:
        stream.writelines(_LINE_FORMATS[type(data)][form](data))
        return
    frame = data.to_frame() if isinstance(data, Noun) else to_polars(data)
    if form == ".xlsx":
        stream.write(workbook_bytes(_flat(frame)))
        return
    size = max(frame.height if form == ".parquet" else _BATCH_CELLS // max(frame.width, 1), 1)
    for start in range(0, max(frame.height, 1), size):
        part, buffer = frame.slice(start, size), io.BytesIO()
        if form == ".parquet":
            part.write_parquet(buffer)
        elif form == ".jsonl":
            part.write_ndjson(buffer)
        else:
            separator = "\t" if form == ".tsv" else ","
            _flat(part).write_csv(buffer, separator=separator, include_header=start == 0)
        stream.write(buffer.getvalue())


def _flat(frame: pl.DataFrame) -> pl.DataFrame:
    """Join each list with bars. A lone tag with another mark gets a bar too, to stay whole."""
    lists = [name for name, dtype in frame.schema.items() if isinstance(dtype, pl.List | pl.Array)]
    joined = [frame[name].cast(pl.List(pl.String)).list.join("|") for name in lists]
    return frame.with_columns(c.str.replace(r"^([^|]*[,;>:/\[({][^|]*)$", "${1}|") for c in joined)


def _format(path: PathLike, what: type) -> str:
    target, known = Path(path), [*TABLE_FORMATS, *_LINE_FORMATS.get(what, [])]
    form = Path(target.name.lower().removesuffix(".gz")).suffix
    if form in known:
        return form
    if is_stream(target) or target.parent == Path("/dev"):
        return ".csv"
    raise OutputError(f"Cannot tell what format to give {path}. End it with {', '.join(known)}.")
