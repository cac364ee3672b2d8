"""From the library's results to the parts of a response."""

from typing import Any

import numpy as np
import polars as pl

from rankwise.core.errors import SettingError
from rankwise.data.items import Items
from rankwise.data.run import Run
from rankwise.serve.schemas import Forecast, Listed


def require_at_most(name: str, value: int | None, most: int) -> None:
    if value is not None and value > most:
        raise SettingError(f"{name} may be at most {most:,} on this server, not {value:,}.")


def listed(run: Run, items: Items | None = None) -> list[list[Listed]]:
    """Return each query's entries. `items` has a row for each of the run's items."""
    columns: dict[str, list[Any]] = {
        "item": run.items.decode(run.item).to_list(),
        "score": run.score.tolist(),
    }
    if items is not None and items.titles is not None:
        columns["title"] = items.titles.gather(run.item).to_list()
    if items is not None and items.tags is not None:
        columns["tags"] = items.tags.take(run.item).to_lists()
    return [
        [
            Listed(rank=at - start + 1, **{name: cells[at] for name, cells in columns.items()})
            for at in range(start, stop)
        ]
        for start, stop in np.column_stack([run.offsets[:-1], run.offsets[1:]]).tolist()
    ]


def forecasts_by_query(table: pl.DataFrame | None) -> dict[Any, list[Forecast]]:
    found: dict[Any, list[Forecast]] = {}
    for row in [] if table is None else table.to_dicts():
        found.setdefault(row.pop("query"), []).append(Forecast(**row))
    return found
