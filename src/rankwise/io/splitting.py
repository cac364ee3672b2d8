"""Splitting a file into train and test files that keep its other columns and its repeats."""

import io
import re
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import IO

import numpy as np
import polars as pl

from rankwise.core.errors import InputError, OutputError, SettingError
from rankwise.core.progress import note
from rankwise.core.types import Array, Mask, PathLike
from rankwise.data.ids import Ids
from rankwise.data.log.clock import Horizon
from rankwise.data.log.events import Events
from rankwise.data.log.interactions import Interactions
from rankwise.data.log.reading import EventWeights, Reading
from rankwise.data.log.rhythm import Rhythm
from rankwise.data.splits import Split, held_out_queries
from rankwise.data.tables.clicks import CLICKS
from rankwise.data.tables.columns import DOCUMENTS, INTERACTIONS, JUDGMENTS, Columns, parse_columns
from rankwise.data.tables.interactions import build_events
from rankwise.data.tables.names import LISTED, plain
from rankwise.data.tables.numbers import numbers
from rankwise.data.tables.table import Table, counted, stacked
from rankwise.io import remarks
from rankwise.io.atomic import check_output
from rankwise.io.clicks import is_log
from rankwise.io.finding import sources_of
from rankwise.io.readers import first_filled, holds_documents
from rankwise.io.source import Source
from rankwise.io.style import Style
from rankwise.io.tables import filled_tables, one_table
from rankwise.io.typed import text_form
from rankwise.io.writers import opened, write_to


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
    style, named = Style.of(encoding), parse_columns(columns)
    sources = sources_of(path, style.encoding, "ratings")
    first = first_filled(sources)
    form = _output_format(first)
    targets = [Path(folder, name + form) for name in ("train", "test")]
    if Path(folder).is_dir():
        for target in targets:
            check_output(target, [path])

    by_query = form == ".qrels" or holds_documents(path, columns=columns, encoding=encoding)
    if by_query and (
        split.by == "time" or split.per_user or split.is_cut or min_rating is not None
    ):
        raise SettingError(
            f"{path} holds documents or judgments, which are split by query at random. "
            "Leave out --by, --per-user, --horizon, --at and --min-rating."
        )
    if form == ".txt":
        from rankwise.io.letor import scan_letor

        documents, (table, *others) = scan_letor(sources, None, named)
        if others:
            raise InputError(f"{path} holds several LETOR files. Join them, or split each.")
        remarks.on_documents([table], documents)
        sides = _query_sides(table, split)
        _write(targets, sides, lambda out, side: _copy_lines(first, table, side, out))
        return targets

    if form == ".qrels":
        table = one_table(sources, JUDGMENTS, named, style)
        if table.parts:
            raise InputError(f"{path} holds several files of qrels. Join them, or split each.")
        sides = _query_sides(table, split)
        _write(targets, sides, lambda out, side: out.writelines(_lines(first, table, side)))
        return targets

    kind = DOCUMENTS if by_query else INTERACTIONS
    if is_log(first, named, style):
        kind = CLICKS
    tables = filled_tables(sources, kind, named, style, verbatim=True)
    if by_query:
        sides, times = _query_sides(tables[0], split), None
    else:
        log = build_events(tables, Reading.of(min_rating, events=events))
        remarks.on_interactions(tables, Interactions.of(log))
        if min_rating is not None and log.is_like.sum() < 2:
            raise InputError(f"{path} has fewer than two likes to split. Lower --min-rating.")
        decided = split.decided_for(log)
        sides, times = list(decided.sides(log)), log.time
    frame = _self_explaining(tables, named, times)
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
    form = text_form(source)
    if form in ("LETOR", "JSON", "qrels"):
        return {"LETOR": ".txt", "JSON": ".jsonl", "qrels": ".qrels"}[form]
    if form is None and not source.name.lower().endswith((".xlsx", ".xls")):
        return ".parquet"
    return ".tsv" if source.name.lower().removesuffix(".gz").endswith(".tsv") else ".csv"


def _query_sides(table: Table, split: Split) -> list[Mask]:
    queries, query = Ids.encode(table.ids("query"))
    held = held_out_queries(len(queries), split.share, split.seed or 0)[query]
    return [~held, held]


def _self_explaining(
    tables: Sequence[Table], named: Mapping[str, str], times: pl.Series | None
) -> pl.DataFrame:
    """Return the rows, with what took a flag or the whole file to read put in its usual form."""
    table = replace(tables[0], frame=stacked([t.frame for t in tables]))
    frame = table.frame
    if (
        "rating" in table
        and table["rating"].dtype == pl.String
        and table["rating"].str.contains(r"\d").any()
    ):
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


def _lines(source: Source, table: Table, side: Mask) -> Iterator[bytes]:
    lines: Array = np.asarray(table.lines)
    wanted = np.zeros(lines[-1] + 1, np.bool_)
    wanted[lines[side]] = True
    every = (line for block in source.blocks() for line in io.BytesIO(block))
    return (line for line, keep in zip(every, wanted[1:], strict=False) if keep)


def _copy_lines(source: Source, table: Table, side: Mask, out: IO[bytes]) -> None:
    kept = _lines(source, table, side)
    if table["query"].dtype.is_integer():  # from a file of sizes, which would no longer fit
        queries = zip(kept, table["query"].filter(side), strict=True)
        kept = (re.sub(rb"\S+", rb"\g<0> qid:%d" % query, line, count=1) for line, query in queries)
    out.writelines(kept)


def _write(
    targets: list[Path], sides: list[Mask], write: Callable[[IO[bytes], Mask], None]
) -> None:
    """Neither file takes its place until both are written."""
    if not sides[1].any():
        raise InputError("No user has two likes, so none can be held out. Split another way.")
    try:
        targets[0].parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise OutputError(f"Cannot create {targets[0].parent}: {error.strerror}.") from error
    with ExitStack() as stack:
        for target, side in zip(targets, sides, strict=True):
            out = stack.enter_context(opened(target))
            write(out, side)
            out.flush()
    sizes = [f"{t} ({counted(int(s.sum()), 'row')})" for t, s in zip(targets, sides, strict=True)]
    note(f"Wrote {' and '.join(sizes)}.")
