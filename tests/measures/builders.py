"""Runs, judgments and histories from small dicts."""

import numpy as np
import polars as pl

from rankwise.core.ragged import offsets_of
from rankwise.data.catalogue.items import Items
from rankwise.data.ids import Ids
from rankwise.data.judgments import Judgments
from rankwise.data.log.interactions import Interactions
from rankwise.data.run import Run


def _ragged(rows):
    items, item = Ids.encode([item for row in rows.values() for item in row])
    lengths = np.array([len(row) for row in rows.values()])
    return Ids.of(list(rows)), items, offsets_of(lengths), item


def run_of(lists):
    scores = [-float(place) for row in lists.values() for place in range(len(row))]
    return Run(*_ragged(lists), np.array(scores))


def truth_of(grades):
    flat = [float(grade) for row in grades.values() for grade in row.values()]
    return Judgments(*_ragged(grades), np.array(flat))


def history_of(likes):
    rows = [(user, item) for user, row in likes.items() for item in row]
    return Interactions.from_frame(pl.DataFrame(rows, ["user", "item"], orient="row"))


def items_of(tags):
    return Items.from_frame(pl.DataFrame({"item": list(tags), "tags": list(tags.values())}))
