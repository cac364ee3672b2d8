"""Splitting a file into train and test files that keep its other columns and its repeats."""

import io
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import IO

import numpy as np
import polars as pl

from rankwise.core.errors import InputError, OutputError, SettingError, require_choice
from rankwise.core.progress import note
from rankwise.core.types import Array, Mask, PathLike
from rankwise.data.ids import Ids
from rankwise.data.interactions import Interactions
from rankwise.data.splits import held_out_count, held_out_queries
from rankwise.data.tables.columns import DOCUMENTS, INTERACTIONS, Columns, parse_columns
from rankwise.data.tables.interactions import every_row, merge_repeats
from rankwise.data.tables.numbers import numbers
from rankwise.data.tables.pairs import pair_keys
from rankwise.data.tables.table import Table, counted
from rankwise.io import remarks
from rankwise.io.atomic import check_output
from rankwise.io.finding import holds_documents, sources_of
from rankwise.io.readers import filled_tables
from rankwise.io.source import Source
from rankwise.io.style import Style
from rankwise.io.tables import text_form
from rankwise.io.writers import opened, write_to


def split_file(
    path: PathLike,
    folder: PathLike,
    test: float = 0.2,
    *,
    by: str = "random",
    per_user: bool = False,
    min_rating: float | None = None,
    seed: int = 0,
    columns: Columns = None,
    encoding: str | None = None,
) -> list[Path]:
    """Write and return `train.*` and `test.*`, which hold what the nouns' `split` would give."""
    require_choice("way to split", by, ["random", "time"])
    held_out_count(2, test, "rows")
    check_output(folder, [path], folder=True)
    style, named = Style.of(encoding), parse_columns(columns)
    sources = sources_of(path, style.encoding, "ratings")
    form = _output_format(sources[0])
    targets = [Path(folder, name + form) for name in ("train", "test")]
    if Path(folder).is_dir():
        for target in targets:
            check_output(target, [path])

    by_query = holds_documents(path, columns=columns, encoding=encoding)
    if by_query and (by != "random" or per_user or min_rating is not None):
        raise SettingError(
            f"{path} holds documents, which are split by query at random. "
            "Leave out --by, --per-user and --min-rating."
        )
    if form == ".txt":
        from rankwise.io.letor import scan_letor

        documents, (table,) = scan_letor(sources, None)
        note(remarks.on_documents(sources, None, documents))
        sides = _query_sides(table, test, seed)
        _write(targets, sides, lambda out, side: _copy_lines(sources[0], table, side, out))
        return targets

    kind = DOCUMENTS if by_query else INTERACTIONS
    tables = filled_tables(sources, kind, named, style, verbatim=True)
    if by_query:
        sides, times = _query_sides(tables[0], test, seed), None
    else:
        rows = every_row(tables, min_rating)
        merged = merge_repeats(rows)
        note(remarks.on_interactions(sources, tables, merged))
        if min_rating is not None and len(merged.likes()) < 2:
            raise InputError(f"{path} has fewer than two likes to split. Lower --min-rating.")
        parts = merged.split(test, by=by, per_user=per_user, seed=seed)
        sides, times = [_rows_of(part, rows) for part in parts], rows.time
    frame = _self_explaining(tables, named, times)
    _write(targets, sides, lambda out, side: write_to(out, frame.filter(side), form))
    return targets


def _output_format(source: Source) -> str:
    form = text_form(source)
    if form in ("LETOR", "JSON"):
        return ".txt" if form == "LETOR" else ".jsonl"
    if form is None and not source.name.lower().endswith((".xlsx", ".xls")):
        return ".parquet"
    return ".tsv" if source.name.lower().removesuffix(".gz").endswith(".tsv") else ".csv"


def _query_sides(table: Table, test: float, seed: int) -> list[Mask]:
    queries, query = Ids.encode(table.ids("query"))
    held = held_out_queries(len(queries), test, seed)[query]
    return [~held, held]


def _rows_of(part: Interactions, rows: Interactions) -> Mask:
    """Mark the liked rows whose pair is in this part."""
    keys = pair_keys(rows.users.find(part.users)[part.user], rows.items.find(part.items)[part.item])
    marked = pl.Series(pair_keys(rows.user, rows.item)).is_in(pl.Series(keys).implode()).to_numpy()
    return marked if rows.liked is None else marked & rows.liked


def _self_explaining(
    tables: Sequence[Table], named: Mapping[str, str], times: pl.Series | None
) -> pl.DataFrame:
    """Return the rows, with what took a flag or the whole file to read put in its usual form."""
    table = replace(tables[0], frame=pl.concat([t.frame for t in tables], how="diagonal_relaxed"))
    frame = table.frame
    if "rating" in table and table["rating"].dtype == pl.String:
        rating = pl.Series(table.roles["rating"], numbers(table, table.roles["rating"]))
        frame = frame.with_columns(rating.fill_nan(None))
    if times is not None and table["time"].dtype == pl.String:
        is_iso = table["time"].str.contains(r"^\d{4}-\d\d-\d\d").all()
        frame = frame if is_iso else frame.with_columns(times.alias(table.roles["time"]))
    renamed = {
        name: role
        for role, name in table.roles.items()
        if (role in named or not table.headed) and role != "weight" and role not in frame.columns
    }
    return frame.rename(renamed)


def _copy_lines(source: Source, table: Table, side: Mask, out: IO[bytes]) -> None:
    lines: Array = np.asarray(table.lines)
    wanted = np.zeros(lines[-1] + 1, np.bool_)
    wanted[lines[side]] = True
    every = (line for block in source.blocks() for line in io.BytesIO(block))
    out.writelines(line for line, keep in zip(every, wanted[1:], strict=False) if keep)


def _write(
    targets: list[Path], sides: list[Mask], write: Callable[[IO[bytes], Mask], None]
) -> None:
    """Neither file takes its place until both are written."""
    if not sides[1].any():
        raise InputError("No user has two likes, so none can be held out. Leave out --per-user.")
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
