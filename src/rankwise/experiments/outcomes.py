"""What each user of an experiment did, from a table with a user, an arm and outcomes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from rankwise.core.errors import InputError, SettingError
from rankwise.core.types import Codes, Doubles, Mask
from rankwise.data.ids import Ids
from rankwise.data.tables import names as usual
from rankwise.data.tables.columns import Kind, column_called, some
from rankwise.data.tables.numbers import numbers, present_text
from rankwise.data.tables.table import Table
from rankwise.data.tables.times import UnclearTimesError, times
from rankwise.experiments.assignment import MOST_ARMS

_ARM = ["arm", "variant", "variation", "treatment", "testgroup", "group", "bucket", "version"]
OUTCOMES = Kind(
    "an experiment's outcomes",
    {"user": [*usual.USER, "sessionid", "session", "id"], "arm": _ARM, "time": usual.TIME},
    needed=["user", "arm"],
    uses_other_columns=True,
)
_LOOKS = 30


@dataclass(frozen=True)
class Metric:
    """A column that is summed for each user, or the ratio of two such sums."""

    name: str
    column: str
    per: str | None = None

    @staticmethod
    def parse(text: str, columns: Sequence[str]) -> "Metric":
        """Read a column's name, or two with a slash between them.

        >>> Metric.parse("Clicks / lists", ["clicks", "lists"])
        Metric(name='Clicks / lists', column='clicks', per='lists')
        """
        if text in columns:
            return Metric(text, text)
        return Metric(text, *(_column(part.strip(), columns) for part in text.split("/", 1)))


@dataclass(frozen=True, eq=False)
class Outcomes:
    """Rows of outcomes. A user may have any number, and one of zeros says that they did nothing.

    Attributes:
        source: What a report calls the data.
        metrics: What to compare. The first decides.
        arms: Their names, which `arm` indexes.
        user: Each row's user, from 0.
        values: Each column of outcomes.
        earlier: [users, columns] of what was known of them before they were assigned.
        time: When each row happened, if that is known for all.
        interleaved: Every user saw all the arms at once, and a row is credited to one of them.
        remarks: What should be said of how the data was read.
    """

    source: str
    metrics: list[Metric]
    arms: list[str]
    user: Codes
    arm: Codes
    values: dict[str, Doubles]
    earlier: Doubles
    time: pl.Series | None
    remarks: list[str]
    interleaved: bool = False

    @staticmethod
    def of(
        table: Table, metrics: list[Metric], before: Sequence[str], named: Sequence[str] = ()
    ) -> "Outcomes":
        """Read the columns of these metrics, and those of each user's earlier values.

        `named` are arms that there are, though they may have no row yet.
        """
        if not metrics:
            raise SettingError(f"Name what to compare with --metric: {some(table.other_columns)}.")
        columns = [name for metric in metrics for name in (metric.column, metric.per) if name]
        past = [_column(name, table.frame.columns) for name in before]
        for name in past:
            if name in columns:
                raise SettingError(f"{name} is a metric, so it cannot be a value from before too.")
        users, user = Ids.encode(table.ids("user"))
        cells = table.ids("arm").cast(pl.String)
        arms = Ids.of(sorted({*named, *cells.unique()}))
        arm = arms.find(cells)
        if not 2 <= len(arms) <= MOST_ARMS:
            raise InputError(
                f"An experiment has from 2 to {MOST_ARMS} arms, but column {table.roles['arm']} "
                f"has {len(arms):,}: {some(arms.to_list(), 5)}. Name it with --columns arm=NAME."
            )
        values = {name: _outcome(table, name) for name in columns}
        blanks = {name: np.isnan(column).sum() for name, column in values.items()}
        remarks = [f"Blanks in {name} count as 0: {n:,}." for name, n in blanks.items() if n]
        earlier = np.zeros((len(users), len(past)))
        for at, name in enumerate(past):
            earlier[:, at] = _of_each_user(_outcome(table, name), user, len(users))
        values = {name: np.nan_to_num(column) for name, column in values.items()}
        time = None if table.roles.get("time") in (None, *columns, *past) else _times(table)
        return Outcomes(
            table.source, metrics, arms.to_list(), user, arm, values, earlier, time, remarks
        )

    def keep(self, rows: Mask) -> "Outcomes":
        return replace(
            self,
            user=self.user[rows],
            arm=self.arm[rows],
            values={name: column[rows] for name, column in self.values.items()},
            time=None if self.time is None else self.time.filter(rows),
        )

    def members(self) -> Mask:
        """Return [arms, users]: who is in which arm."""
        members = np.zeros((len(self.arms), len(self.earlier)), np.bool_)
        members[slice(None) if self.interleaved else self.arm, self.user] = True
        return members

    def totals(self, column: str, arm: int) -> Doubles:
        """Return each user's sum in an arm."""
        own = self.arm == arm
        sums = np.bincount(self.user[own], self.values[column][own], len(self.earlier))
        return sums.astype(np.float64)

    def looks(self) -> list[Mask]:
        """Return the rows known at each of some moments. Without times, rows came in order."""
        order = np.arange(len(self.user)) if self.time is None else self.time.rank("max").to_numpy()
        ends = np.quantile(order, np.arange(1, _LOOKS + 1) / _LOOKS, method="higher")
        return [order <= end for end in np.unique(ends)]


def _column(name: str, columns: Sequence[str]) -> str:
    found = column_called(name, columns)
    if found is None:
        raise SettingError(f"There is no column {name!r}. Choose from: {some(columns)}.")
    return found


def _outcome(table: Table, name: str) -> Doubles:
    """Return a column's numbers, with NaN for a blank."""
    if name in (table.roles["user"], table.roles["arm"]):
        raise SettingError(f"{name} holds the users or the arms. Name a column of outcomes.")
    cells = table.frame[name]
    if cells.dtype == pl.String:
        answers = present_text(cells).str.to_lowercase()
        if answers.drop_nulls().is_in(["yes", "no"]).all():
            return (answers == "yes").cast(pl.Float64).to_numpy()
    values = numbers(table, name)
    problem = f"{{}} in the column {name} is too large. Correct it."
    table.refuse(np.abs(values) > 1e100, cells, problem)
    return values


def _of_each_user(values: Doubles, user: Codes, users: int) -> Doubles:
    """A value that each user's rows repeat is taken once. Others are summed, as outcomes are."""
    known = ~np.isnan(values)
    values, user = values[known], user[known]
    own = np.full(users, values.mean() if len(values) else 0.0)
    own[user] = values
    if (own[user] != values).any():
        return np.bincount(user, values, users).astype(np.float64)
    return own


def _times(table: Table) -> pl.Series | None:
    """Times only order the plot. A row with none, as of a user who did nothing, comes first."""
    try:
        time = times(table)
    except UnclearTimesError:
        return None
    return None if time.null_count() == len(time) else time.fill_null(strategy="min")
