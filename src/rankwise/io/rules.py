"""Reading the files of --only, --exclude, --boost and --pin."""

from rankwise.core.types import PathLike
from rankwise.data.rule_table import RuleTable, rule_table_of
from rankwise.data.tables.columns import Columns, Kind, parse_columns
from rankwise.io import remarks
from rankwise.io.finding import sources_of
from rankwise.io.style import Style
from rankwise.io.tables import filled_tables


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
    tables = filled_tables(sources, kind, parse_columns(columns), style, may_be_empty=True)
    rule = rule_table_of(tables, kind)
    if rule.users is None or rule.user is None:
        remarks.say(tables, {"line": len(rule)}, {})
    else:
        shared = {"with no user, and so for everyone": int((rule.user < 0).sum())}
        remarks.say(tables, {"line": len(rule), "user": len(rule.users)}, shared)
    return rule
