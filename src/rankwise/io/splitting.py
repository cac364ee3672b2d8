"""Splitting a file into train and test files that keep its other columns and its repeats."""

import io
import re
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from itertools import compress
from pathlib import Path
from typing import IO

import numpy as np
import polars as pl

from rankwise.core.errors import InputError, SettingError
from rankwise.core.progress import note
from rankwise.core.types import Mask, PathLike
from rankwise.data.ids import Ids
from rankwise.data.log.clock import Horizon
from rankwise.data.log.events import Events
from rankwise.data.log.interactions import Interactions
from rankwise.data.log.reading import EventWeights, Reading
from rankwise.data.log.rhythm import Rhythm
from rankwise.data.splits import Split, held_out_queries
from rankwise.data.tables.clicks import CLICKS
from rankwise.data.tables.columns import DOCUMENTS, INTERACTIONS, JUDGMENTS, Columns
from rankwise.data.tables.interactions import build_events
from rankwise.data.tables.names import LISTED, plain
from rankwise.data.tables.numbers import numbers
from rankwise.data.tables.table import Table, counted, joined_ids, stacked
from rankwise.io import remarks
from rankwise.io.atomic import check_output, writing
from rankwise.io.files import Files
from rankwise.io.source import Source
from rankwise.io.writers import opened, write_to

_KEPT_FORMATS = {"LETOR": ".txt", "qrels": ".qrels", "JSON": ".jsonl"}
_KEPT_FORMATS |= {"Parquet": ".parquet", "Arrow": ".parquet"}


def split_file(
    path: PathLike,
    folder: PathLike,
    split: Split,
    *,
    min_rating: float | None = None,
    events: EventWeights = None,
    columns: Columns = None,
    encoding: str | None = None,
) -> list[Path]:
    """Write and return `train.*` and `test.*`, which hold what the nouns' `split` would give."""
    check_output(folder, [path], folder=True)
    files = Files.of(path, columns, encoding, part="ratings")
    form = _output_format(files.first)
    targets = [Path(folder, name + form) for name in ("train", "test")]
    if Path(folder).is_dir():
        for target in targets:
            check_output(target, [path])

    by_query = form == ".qrels" or files.holds_documents()
    is_for_logs = split.by == "time" or split.per_user or split.is_cut or min_rating is not None
    if by_query and is_for_logs:
        raise SettingError(
            f"{path} holds documents or judgments, which are split by query at random. "
            "Leave out --by, --per-user, --horizon, --at and --min-rating."
        )
    if form in (".txt", ".qrels"):
        table = _letor_rows(files, path) if form == ".txt" else files.table(JUDGMENTS)
        if table.parts:
            raise InputError(f"{path} holds several files of qrels. Join them, or split each.")
        _write(targets, _query_sides([table], split), partial(_copy_lines, files.first, table))
        return targets

    kind = CLICKS if files.is_log(files.first) else DOCUMENTS if by_query else INTERACTIONS
    tables = files.tables(kind, verbatim=True)
    if by_query:
        sides, times = _query_sides(tables, split), None
    else:
        log = build_events(tables, Reading.of(min_rating, events=events))
        remarks.on_interactions(tables, Interactions.of(log))
        if min_rating is not None and log.is_like.sum() < 2:
            raise InputError(f"{path} has fewer than two likes to split. Lower --min-rating.")
        decided = split.decided_for(log)
        sides, times = list(decided.sides(log)), log.time
    frame = _self_explaining(tables, files.named, times)
    _write(targets, sides, lambda out, side: write_to(out, frame.filter(side), form))
    if not by_query and log.has_usable_times:
        _say_what_suits(decided, log.keep(sides[0]), targets[0])
    return targets


def _say_what_suits(split: Split, known: Events, path: Path) -> None:
    """Give the command that trains for what was held out, with a flag only where one is needed."""
    if split.horizon is None and (split.at is not None or split.by == "time"):
        return
    held, flags = "likes at random", " --horizon none"
    if split.horizon is not None:
        horizon = Horizon.parse(split.horizon)
        held = "each user's next step" if horizon.is_next else f"a window of {horizon}"
        rhythm = Rhythm.of(known.user, known.item, known.ticks(), known.is_like, known.clock)
        flags = f" --horizon {horizon}" + " --repeats" * rhythm.repeats(horizon)[0]
        flags = "" if rhythm.horizon[0] == horizon else flags
    command = f"rankwise train {shlex.quote(str(path))}{flags} --out model.rw"
    note(f"Held out {held}. To train for that: {command}")


def _output_format(source: Source) -> str:
    if source.form in _KEPT_FORMATS:
        return _KEPT_FORMATS[source.form]
    return ".tsv" if source.name.lower().removesuffix(".gz").endswith(".tsv") else ".csv"


def _query_sides(tables: Sequence[Table], split: Split) -> list[Mask]:
    queries, query = Ids.encode(joined_ids(tables, "query"))
    held = held_out_queries(len(queries), split.share, split.seed or 0)[query]
    return [~held, held]


def _self_explaining(
    tables: Sequence[Table], named: Mapping[str, str], times: pl.Series | None
) -> pl.DataFrame:
    """Return the rows, with what took a flag or the whole file to read put in its usual form."""
    table = replace(tables[0], frame=stacked([t.frame for t in tables]))
    frame = table.frame
    has_text_ratings = "rating" in table and table["rating"].dtype == pl.String
    if has_text_ratings and table["rating"].str.contains(r"\d").any():
        rating = pl.Series(table.roles["rating"], numbers(table, table.roles["rating"]))
        frame = frame.with_columns(rating.fill_nan(None))
    if times is not None and "time" in table and table["time"].dtype == pl.String:
        is_iso = table["time"].str.contains(r"^\d{4}-\d\d-\d\d|^\d{8}(\d{6})?$").all()
        frame = frame if is_iso else frame.with_columns(times.alias(table.roles["time"]))
    made = {name for name in table.roles.values() if "." in name or plain(name) in LISTED}
    renamed = {
        name: role
        for role, name in table.roles.items()
        if role in named or name in made or not table.headed
        if role != "weight" and role not in frame.columns
    }
    return frame.rename(renamed)


def _letor_rows(files: Files, path: PathLike) -> Table:
    from rankwise.io.letor import scan_letor  # Numba is slow to import

    documents, tables = scan_letor(files.filled, None, files.named.get("item", ""))
    if len(tables) > 1:
        raise InputError(f"{path} holds several LETOR files. Join them, or split each.")
    remarks.on_documents(tables, documents)
    return tables[0]


def _copy_lines(source: Source, table: Table, out: IO[bytes], side: Mask) -> None:
    wanted = np.zeros(table.places[-1] + 1, np.bool_)
    wanted[table.places[side]] = True
    lines = (line for block in source.blocks() for line in io.BytesIO(block))
    kept: Iterator[bytes] = compress(lines, wanted[1:])
    # Such queries came from a file of sizes, which would no longer fit.
    if table.form == "LETOR" and table["query"].dtype.is_integer():
        queries = zip(kept, table["query"].filter(side), strict=True)
        kept = (re.sub(rb"\S+", rb"\g<0> qid:%d" % query, line, count=1) for line, query in queries)
    out.writelines(kept)


def _write(
    targets: list[Path], sides: list[Mask], write: Callable[[IO[bytes], Mask], None]
) -> None:
    """Neither file takes its place until both are written."""
    if not sides[1].any():
        raise InputError("No user has two likes, so none can be held out. Split another way.")
    with writing(targets[0].parent):
        targets[0].parent.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        for target, side in zip(targets, sides, strict=True):
            out = stack.enter_context(opened(target))
            write(out, side)
            out.flush()
    sizes = [f"{t} ({counted(int(s.sum()), 'row')})" for t, s in zip(targets, sides, strict=True)]
    note(f"Wrote {' and '.join(sizes)}.")
