"""Reading the files of --only, --exclude, --boost and --pin."""

from rankwise.core.progress import note
from rankwise.core.types import PathLike
from rankwise.data.rule_table import RuleTable, as_rule_table, rule_table_of
from rankwise.data.tables.columns import Columns, Kind, parse_columns
from rankwise.io import remarks
from rankwise.io.dialect import rows_among
from rankwise.io.finding import sources_of
from rankwise.io.source import Source
from rankwise.io.style import Style
from rankwise.io.tables import filled_tables
from rankwise.io.typed import text_form


def read_rule(
    path: PathLike, kind: Kind, *, columns: Columns = None, encoding: str | None = None
) -> RuleTable:
    """Read the lines of a rule. One with a user or a query holds for that one alone.

    Args:
        path: The file, which may have no lines.
        kind: `FILTER`, `BOOSTS` or `PINS`.
        columns: Names columns outright, as in "user=visitor,item=sku".
        encoding: For text that is not UTF-8, UTF-16 or Windows-1252.
    """
    style = Style.of(encoding)
    sources = sources_of(path, style.encoding)
    if all(_has_no_lines(source) for source in sources):
        note(f"Read {sources[0].name}: no lines.")
        return as_rule_table([], kind)
    tables = filled_tables(sources, kind, parse_columns(columns), style, may_be_empty=True)
    rule = rule_table_of(tables, kind)
    if rule.users is None or rule.user is None:
        remarks.say(tables, {"line": len(rule)}, {})
    else:
        shared = {"with no user, and so for everyone": int((rule.user < 0).sum())}
        remarks.say(tables, {"line": len(rule), "user": len(rule.users)}, shared)
    return rule


def _has_no_lines(source: Source) -> bool:
    is_text = not source.is_blank and text_form(source) not in (None, "JSON")
    return source.is_blank or (is_text and not rows_among(source.head))
