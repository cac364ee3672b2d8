"""The one line that says what a reader found, and each guess that it made."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from rankwise.core.progress import note
from rankwise.data.catalogue.items import Items
from rankwise.data.judgments import Judgments
from rankwise.data.log.events import Events
from rankwise.data.log.interactions import Interactions
from rankwise.data.run import Run
from rankwise.data.search.documents import Documents
from rankwise.data.tables.table import Table, counted


def say(
    tables: Sequence[Table], sizes: Mapping[str, int], counts: Mapping[str, int] | None = None
) -> None:
    """Give the number of each noun in `sizes`, the columns, the counts above 0, and the notes."""
    files = [name for table in tables for name, _ in table.parts or [(table.source, 0)]]
    name = files[0] + (f" and {counted(len(files) - 1, 'other')}" if files[1:] else "")
    parts = [", ".join(counted(count, noun) for noun, count in sizes.items())]
    parts += [_layout(table) for table in tables]
    totals = sum((table.counts for table in tables), Counter()) + Counter(counts)
    parts += [f"{count:,} {what}" for what, count in totals.items()]
    parts += [guess for table in tables for guess in table.notes]
    note(f"Read {name}: {'; '.join(dict.fromkeys(parts))}.")


def _layout(table: Table) -> str:
    if table.is_text and table.form not in ("table", "lists"):
        return f"{table.form} format"
    used = ", ".join(f"{role}={column}" for role, column in table.roles.items())
    return f"columns {used}" if table.headed else f"no header, so columns {used}"


def on_interactions(tables: Sequence[Table], data: Events) -> None:
    every_time = (data.events if isinstance(data, Interactions) else data).time
    rows = sum(len(table) for table in tables)
    unliked = "not liked"
    if data.reading.min_rating is None and data.rating is not None and (data.rating <= 0).any():
        unliked += " (a rating of 0 or less is a like only by --min-rating)"
    tables[0].notes += data.reading.decisions()
    counts = {
        "repeated and merged": rows - len(data),
        "unrated": 0 if data.rating is None else int(np.isnan(data.rating).sum()),
        unliked: 0 if data.liked is None else int((~data.liked).sum()),
        "with no time": 0 if every_time is None else every_time.null_count(),
    }
    say(tables, {"row": rows, "user": len(data.users), "item": len(data.items)}, counts)


def on_items(table: Table, items: Items) -> None:
    sizes = {"item": len(items)}
    if items.tags is not None:
        sizes["tag"] = len(items.tags.names)
    if items.words is not None:
        sizes["word"] = len(items.words.names)
    if items.vectors is not None:
        sizes["dimension"] = items.vectors.shape[1]
    counts = {
        "repeated and merged": len(table) - len(items),
        "untagged": (~items.tagged).sum(),
        "not available, and so never listed": 0 if items.retired is None else items.retired.sum(),
    }
    say([table], sizes, counts)


def on_documents(tables: Sequence[Table], data: Documents) -> None:
    say(tables, {"row": len(data.item), "query": len(data), "feature": len(data.features)})


def on_lists(table: Table, lists: Run | Judgments) -> None:
    sizes = {"row": len(table), "query": len(lists), "item": len(lists.items)}
    what = "repeated" if "grade" in table else "repeated or not liked"
    say([table], sizes, {what: len(table) - len(lists.item)})
