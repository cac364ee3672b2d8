"""The one line that says what a reader found."""

from collections.abc import Sequence

import numpy as np

from rankwise.data.documents import Documents
from rankwise.data.interactions import Interactions
from rankwise.data.items import Items
from rankwise.data.judgments import Judgments
from rankwise.data.run import Run
from rankwise.data.tables.table import Table, counted
from rankwise.io.source import Source
from rankwise.io.tables import text_form


def on_interactions(sources: Sequence[Source], tables: Sequence[Table], data: Interactions) -> str:
    rows = sum(len(table) for table in tables)
    unrated = 0 if data.rating is None else int(np.isnan(data.rating).sum())
    unliked = 0 if data.liked is None else int((~data.liked).sum())
    return _line(
        sources,
        tables[0],
        {"row": rows, "user": len(data.users), "item": len(data.items)},
        {"repeated and merged": rows - len(data), "unrated": unrated, "not liked": unliked},
    )


def on_items(source: Source, table: Table, items: Items) -> str:
    sizes = {"item": len(items)}
    if items.tags is not None:
        sizes["tag"] = len(items.tags.names)
    if items.vectors is not None:
        sizes["dimension"] = items.vectors.shape[1]
    changes = {"repeated and merged": len(table) - len(items), "untagged": (~items.tagged).sum()}
    return _line([source], table, sizes, changes)


def on_documents(sources: Sequence[Source], table: Table | None, data: Documents) -> str:
    sizes = {"row": len(data.item), "query": len(data), "feature": len(data.features)}
    return _line(sources, table, sizes, {})


def on_lists(source: Source, table: Table, lists: Run | Judgments) -> str:
    sizes = {"row": len(table), "query": len(lists), "item": len(lists.items)}
    return _line([source], table, sizes, {"repeated or not liked": len(table) - len(lists.item)})


def _line(
    sources: Sequence[Source], table: Table | None, sizes: dict[str, int], changes: dict[str, int]
) -> str:
    first = sources[0]
    name = first.name + (f" and {counted(len(sources) - 1, 'other')}" if sources[1:] else "")
    parts = [", ".join(counted(count, noun) for noun, count in sizes.items())]
    if (form := text_form(first)) in ("LETOR", "TREC run", "qrels", "Netflix Prize"):
        parts.append(f"{form} format")
    elif table is not None:
        used = ", ".join(f"{role}={column}" for role, column in table.roles.items())
        parts.append(f"columns {used}" if table.headed else f"no header, so columns {used}")
    if first.encoding not in (None, "utf_8"):
        parts.append(f"encoding {first.encoding}")
    if table is not None and table.lines is not None and form in ("table", "MovieLens"):
        changes = {"blank, title or comment": table.lines[-1] - len(table) - table.headed} | changes
    parts += [f"{count:,} {what}" for what, count in changes.items() if count]
    return f"Read {name}: {'; '.join(parts)}."
