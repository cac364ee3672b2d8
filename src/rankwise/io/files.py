"""The one way from files of any format to tables, and to telling what they hold."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import polars as pl

from rankwise.core.errors import InputError
from rankwise.data.tables.click_features import usual_features
from rankwise.data.tables.clicks import CLICKS, is_click_log
from rankwise.data.tables.columns import DOCUMENTS, JUDGMENTS, Columns, Kind, parse_columns, some
from rankwise.data.tables.documents import names_documents
from rankwise.data.tables.judgments import names_only_grades
from rankwise.data.tables.table import Table
from rankwise.io.databases import OwnTable, StoredLog
from rankwise.io.finding import Part, Paths, sources_of
from rankwise.io.layout import header_of
from rankwise.io.one_file import table_in
from rankwise.io.source import Source
from rankwise.io.stored_logs import with_stored_logs
from rankwise.io.style import Style
from rankwise.io.typed import explained, first_records, typed_frame
from rankwise.io.workbooks import as_text

_HEADERLESS = ("LETOR", "TREC run", "qrels", "Netflix Prize", "lists")


@dataclass(frozen=True)
class Files:
    """The files that a caller gave, with what they said of their columns and their style."""

    sources: list[Source]
    named: dict[str, str]
    style: Style

    @staticmethod
    def of(
        paths: Paths,
        columns: Columns = None,
        encoding: str | None = None,
        separator: str | None = None,
        decimal: str | None = None,
        dates: str | None = None,
        *,
        part: Part = None,
    ) -> "Files":
        """Take a reader's arguments. `part` is what a data set's name or a store stands for."""
        style, named = Style.of(encoding, separator, decimal, dates), parse_columns(columns)
        return Files(sources_of(paths, style.encoding, part), named, style)

    @property
    def filled(self) -> list[Source]:
        """Those that are not blank, or else the first."""
        return [source for source in self.sources if not source.is_blank] or self.sources[:1]

    @property
    def first(self) -> Source:
        """The file that shows what the others hold."""
        return next((source for source in self.sources if not source.is_blank), self.sources[0])

    def only(self, sources: Sequence[Source]) -> "Files":
        return replace(self, sources=list(sources))

    def tables(
        self, kind: Kind, *, verbatim: bool = False, may_be_empty: bool = False
    ) -> list[Table]:
        """Read the columns that this kind of table uses, or with `verbatim` every cell as typed.

        Neighbouring files that are laid out alike become one table, and empty ones add nothing.
        """
        kind = kind.naming(self.named)
        if logs := [source for source in self.sources if isinstance(source, StoredLog)]:
            files = self.only([source for source in self.sources if source not in logs])
            tables = files.tables(kind, verbatim=verbatim) if files.sources else []
            return with_stored_logs(tables, logs, kind)
        whole = [each.whole() if isinstance(each, OwnTable) else each for each in self.filled]
        parts = [table_in(source, kind, self.style, verbatim) for source in whole]
        parts = [part for part in parts if len(part)] or parts[:1]
        if not len(parts[0]) and not may_be_empty:
            raise InputError(f"{parts[0].source} has no rows. Give a file that holds {kind.what}.")
        parts[0].count("empty files", len(self.sources) - len(parts))

        def layout(part: Table) -> object:
            columns = set(part.frame.columns) if kind.uses_other_columns else None
            return part.roles, part.form, columns, part.semicolons or part.decimal == "comma"

        with explained(self.sources[0].name, "a table"):
            tables = [Table.joined(list(alike)) for _, alike in groupby(parts, layout)]
            if self.sources[0].is_part and any(table.is_text for table in tables):
                _require_one(tables)
            return [table.settled(kind) for table in tables]

    def table(self, kind: Kind, *, verbatim: bool = False) -> Table:
        """Read files that must all be parts of one table."""
        tables = self.tables(kind, verbatim=verbatim)
        _require_one(tables)
        return tables[0]

    def column_names(self, kind: Kind) -> list[str]:
        """Return the first file's columns, or nothing if it has no header for this kind."""
        kind, source = kind.naming(self.named), self.first
        if source.is_blank or source.form in _HEADERLESS:
            return []
        if (typed := typed_frame(first_records(source), kind)) is not None:
            return [*typed.collect_schema().names(), *source.keys]
        return header_of(as_text(source, kind), kind, self.style.separator)

    def header(self, kind: Kind) -> Table:
        """Return those columns with their roles, and no rows."""
        names = self.column_names(kind)
        roles = kind.naming(self.named).roles_in(names)
        return Table(pl.DataFrame(schema=names), roles, self.first.name)

    def is_log(self, source: Source) -> bool:
        """Whether one of the files has the columns of a click log."""
        return is_click_log(self.only([source]).column_names(CLICKS), self.named)

    def holds_clicks(self) -> bool:
        return any(map(self.is_log, self.sources[:2]))  # a first part may be empty

    def holds_only_clicks(self) -> bool:
        """Whether all are click logs with no features, which give judgments and no more."""
        return all(
            self.is_log(source) and not usual_features(self.only([source]).header(CLICKS))
            for source in self.filled
        )

    def holds_documents(self) -> bool:
        """Whether these are LETOR, or tables with a query column, and so not interactions."""
        if self.first.form in _HEADERLESS:
            return self.first.form == "LETOR"
        if self.first.query_sizes or self.is_log(self.first):
            return True
        own = {role: name for role, name in self.named.items() if role != "user"}
        return names_documents(replace(self, named=own).column_names(DOCUMENTS), self.named)

    def holds_only_grades(self) -> bool:
        """Whether these are tables of judgments, with no features."""
        return names_only_grades(self.column_names(JUDGMENTS), self.named)


def _require_one(tables: Sequence[Table]) -> None:
    if len(tables) > 1:
        first, other = tables[:2]
        raise InputError(
            f"{first.source} and {other.source} are not parts of one table: they differ in format, "
            f"or in their columns ({some(first.frame.columns)}; {some(other.frame.columns)}). "
            "Give one."
        )
