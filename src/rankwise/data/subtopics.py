"""Judgments for each meaning or aspect of a query."""

from typing import NamedTuple

from rankwise.core.types import Codes, Doubles, Positions
from rankwise.data.ids import Ids


class Subtopics(NamedTuple):
    """A row for each time that an item was judged for one of its query's subtopics.

    `entry` is the position in `Judgments.item`, and rises. `subtopic` is a code into `names`.
    """

    names: Ids
    entry: Positions
    subtopic: Codes
    grade: Doubles
