"""What `experiment` found."""

from dataclasses import dataclass

import polars as pl

from rankwise.experiments.effects import Effect, effects_of
from rankwise.experiments.inference import Design
from rankwise.experiments.outcomes import Outcomes
from rankwise.experiments.promises import beside_results, in_words
from rankwise.experiments.stored import Served
from rankwise.experiments.verdict import Goal, Verdict

_SCHEMA = dict.fromkeys(["metric", "arm"], pl.String) | dict.fromkeys(
    ["value", "difference", "low", "high", "p"], pl.Float64
)


@dataclass(frozen=True, eq=False, repr=False)
class Experiment:
    """The arms of an experiment, compared. It prints as its verdict.

    Attributes:
        outcomes: The rows that count.
        users: How many each arm has.
        effects: Each other arm beside the baseline, on each metric.
    """

    outcomes: Outcomes
    goal: Goal
    design: Design
    users: dict[str, int]
    effects: list[Effect]
    verdict: Verdict
    served: Served

    @property
    def decision(self) -> str:
        """One of "ship", "stop", "go on" and "no verdict"."""
        return self.verdict.decision

    @property
    def deciding(self) -> list[Effect]:
        """The effects on the metric that decides."""
        return [each for each in self.effects if each.metric == self.goal.metric]

    def to_frame(self) -> pl.DataFrame:
        """Return metric, arm, value, difference, low, high and p. The baseline has only a value."""
        rows: dict[tuple[str, str], list[float | None]] = {}
        baseline, coverage = self.goal.baseline, self.served.coverage
        for each in self.effects:
            found = each.difference.value, each.low, each.high, each.p
            rows[each.metric, baseline] = [each.base, None, None, None, None]
            rows[each.metric, each.arm] = [each.value, *found]
        for arm, share in coverage.items():
            base = None if arm == baseline else coverage.get(baseline)
            rows["coverage", arm] = [share, base and share - base, None, None, None]
        cells = [(*key, *row) for key, row in rows.items()]
        return pl.DataFrame(cells, _SCHEMA, orient="row").fill_nan(None)

    def promises(self) -> pl.DataFrame:
        """Return each arm's report card and mean forecast, beside its real change."""
        return beside_results(self.served.promises, self.deciding, self.goal.baseline)

    def over_time(self) -> pl.DataFrame:
        """Return the intervals at up to 30 earlier looks, each of them valid at any time.

        The columns are time if the data has one, users, metric, arm, the baseline's value, and the
        difference, low and high.
        """
        design, rows = Design(False, self.design.planned, self.design.comparisons), []
        for look in self.outcomes.looks():
            known = self.outcomes.keep(look)
            moment = {} if known.time is None else {"time": known.time.max()}
            moment["users"] = int(known.members().any(axis=0).sum())
            for each in effects_of(known, self.goal.baseline, design):
                ends = {"difference": each.difference.value, "low": each.low, "high": each.high}
                keys = {"metric": each.metric, "arm": each.arm, "baseline": each.base}
                rows.append(moment | keys | ends)
        return pl.DataFrame(rows).fill_nan(None)

    def notes(self) -> list[str]:
        """Return the remarks on the data, what was promised, and last the verdict."""
        promises = in_words(self.promises(), self.deciding, self.goal.baseline)
        return [*self.outcomes.remarks, *promises, " ".join(self.verdict.lines)]

    def __repr__(self) -> str:
        return "\n".join(self.notes())
