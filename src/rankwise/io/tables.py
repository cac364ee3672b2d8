"""Tables from files that are open already."""

from collections.abc import Mapping, Sequence

from rankwise.data.tables.columns import Kind
from rankwise.data.tables.table import Table
from rankwise.io.files import Files
from rankwise.io.source import Source
from rankwise.io.style import Style


def filled_tables(
    sources: Sequence[Source],
    kind: Kind,
    named: Mapping[str, str],
    style: Style,
    *,
    may_be_empty: bool = False,
) -> list[Table]:
    return Files(list(sources), dict(named), style).tables(kind, may_be_empty=may_be_empty)


def one_table(
    sources: Sequence[Source],
    kind: Kind,
    named: Mapping[str, str],
    style: Style,
    *,
    verbatim: bool = False,
) -> Table:
    return Files(list(sources), dict(named), style).table(kind, verbatim=verbatim)
