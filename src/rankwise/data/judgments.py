"""What is known to be relevant."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import polars as pl

from rankwise.core.types import Array, Doubles, Frame, Mask, Singles
from rankwise.data.lists import Lists
from rankwise.data.tables.columns import JUDGMENTS, Columns
from rankwise.data.tables.judgments import Subtopics, judgment_fields
from rankwise.data.tables.table import Table


class ClickSums(NamedTuple):
    """For each document of a click log: the value of its clicks, and the looks that it got.

    Looks are estimated. `error` is [documents, directions]: the share by which `exposure` changes
    with one standard error of the estimate, in each of a few independent directions.
    """

    value: Doubles
    exposure: Doubles
    error: Singles

    @staticmethod
    def concat(parts: Sequence["ClickSums | None"]) -> "ClickSums | None":
        """Join these end to end, if none is missing."""
        given = [part for part in parts if part is not None]
        if len(given) < len(parts):
            return None
        return ClickSums(*map(np.concatenate, zip(*given, strict=True)))

    def take(self, rows: Array) -> "ClickSums":
        return ClickSums(self.value[rows], self.exposure[rows], self.error[rows])

    def gain(self) -> Doubles:
        """Return each document's value for one look, or 0 if it got none."""
        return np.asarray(self.value / np.where(self.exposure > 0, self.exposure, np.inf))


@dataclass(frozen=True, eq=False, repr=False)
class Judgments(Lists):
    """Graded items, grouped by query. No grade is negative, and no pair appears twice.

    Where items were judged for each of a query's `subtopics`, `grade` is the highest of those.
    `negative` marks the entries whose grade was given as below 0, if there are any.
    Judgments made from a click log keep its `clicks`, by which runs are then measured.
    """

    grade: Doubles
    subtopics: Subtopics | None = None
    negative: Mask | None = None
    clicks: ClickSums | None = None

    @staticmethod
    def from_frame(
        frame: Frame,
        *,
        min_rating: float | None = None,
        graded: bool = False,
        columns: Columns = None,
    ) -> "Judgments":
        """Build from a frame with query, item and grade columns, or from one of interactions.

        Args:
            frame: From pandas, Polars or Arrow, or a dict of columns.
            min_rating: An interaction rated below this is left out, and a lower grade counts as 0.
            graded: Give an interaction its rating as its grade, and not 1.
            columns: The column for each role, where its name is not a usual one.

        >>> Judgments.from_frame({"query": [7, 7], "item": ["a", "b"], "grade": [2, 0]})
        Judgments(1 queries, 2 rows)
        """
        table = Table.of(frame, JUDGMENTS, columns)
        return Judgments(*judgment_fields(table, min_rating, graded=graded))

    @property
    def top_grade(self) -> float:
        return float(np.max(self.grade, initial=0.0))

    def at_least(self, minimum: float | None) -> "Judgments":
        """Count each grade below the minimum as 0."""
        if minimum is None:
            return self
        grade, parts = np.where(self.grade >= minimum, self.grade, 0.0), self.subtopics
        if parts is not None:
            parts = parts._replace(grade=np.where(parts.grade >= minimum, parts.grade, 0.0))
        clicks = self.clicks and self.clicks._replace(value=self.clicks.value * (grade > 0))
        return replace(self, grade=grade, subtopics=parts, clicks=clicks)

    def as_grades(self) -> "Judgments":
        """Return these without their clicks, so that each query is measured on its own grades."""
        return self if self.clicks is None else replace(self, clicks=None)

    def grades_of(self, lists: Lists) -> Doubles:
        """Return the grade of each listed item, which is 0 where nobody judged it.

        >>> truth = Judgments.from_frame({"query": [1], "item": ["b"], "grade": [2]})
        >>> from rankwise import Run
        >>> run = Run.from_frame({"query": [1, 1], "item": ["a", "b"], "rank": [1, 2]})
        >>> truth.grades_of(run).tolist()
        [0.0, 2.0]
        """
        return np.asarray(np.append(self.grade, 0.0)[self.entries_of(lists)])

    def to_frame(self) -> pl.DataFrame:
        """Return the columns query, item and grade."""
        return self._frame(grade=self.grade)
