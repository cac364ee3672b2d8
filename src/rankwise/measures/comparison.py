"""What `evaluate` returns."""

import html
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from rankwise.core.errors import SettingError, require_choice
from rankwise.core.limits import require_list_length
from rankwise.core.types import Doubles
from rankwise.data.ids import Ids
from rankwise.measures import significance as stats
from rankwise.measures.measure import Measure
from rankwise.measures.tables import aligned, escape_latex, tabular, visible

_ALPHA = 0.05
_MEANS = (
    {"run": pl.String, "measure": pl.String, "value": pl.Float64}
    | dict.fromkeys(["queries", "unjudged", "unlisted"], pl.Int64)
    | dict.fromkeys(["sd_from_random", "value_low", "value_high"], pl.Float64)
)
_SIGNIFICANCE = dict.fromkeys(["run", "baseline", "measure"], pl.String) | dict.fromkeys(
    ["difference", "low", "high", "p", "p_holm", "gain", "lose", "level"], pl.Float64
)


@dataclass(frozen=True)
class Measured:
    """One run's results."""

    values: Doubles  # [queries, measures]; NaN where a query has no value
    means: Doubles
    counts: list[int]  # the queries behind each mean
    sd_from_random: Doubles  # NaN but for ILD and EILD
    unjudged: int  # lists that were left out
    unlisted: int  # judged queries with no list
    doubts: dict[int, stats.Doubts]  # by column, with clicks

    def row(self, column: int, measure: Measure) -> list[Any]:
        """Return a measure's row of `Comparison.means`, from its value on."""
        present = ~np.isnan(self.values[:, column])
        values = self.values[present, column]
        mean, low, high = stats.mean_interval(values)
        if column in self.doubts and len(values):
            (_, low, high), _ = self.doubts[column].take(present).test(values)
        if measure.is_accuracy and measure.custom is None:
            low, high = np.clip([low, high], 0, max(mean, 1))
        counts = self.counts[column], self.unjudged, self.unlisted
        return [self.means[column], *counts, self.sd_from_random[column], low, high]


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """Runs measured on the same queries. It prints as a table.

    `comparison["plain", "ndcg@20"]` is one mean. With one run, the measure alone will do.
    """

    queries: Ids
    measures: list[Measure]
    runs: dict[str, Measured]
    baseline: str
    test: str
    seed: int
    remarks: list[str]
    estimates: pl.DataFrame | None = field(default=None, kw_only=True)  # from a click log

    def __getitem__(self, key: str | tuple[str, str]) -> float:
        if isinstance(key, str) and len(self.runs) > 1:
            raise SettingError(f"Name the run too, as in comparison[{self.baseline!r}, {key!r}].")
        run, text = (self.baseline, key) if isinstance(key, str) else key
        require_choice("run", run, self.runs)
        texts = [known.text for known in self.measures]
        if text not in texts and Measure.parse(text) in self.measures:
            text = texts[self.measures.index(Measure.parse(text))]
        require_choice("measure", text, texts)
        return float(self.runs[run].means[texts.index(text)])

    def means(self) -> pl.DataFrame:
        """Return run, measure and value, then how many queries were counted and left out.

        ILD and EILD add `sd_from_random`: how many of random lists' standard deviations the
        value lies above their mean. Then `value_low` and `value_high` bound the value at 95%.
        A click log adds `unshown`, and with its looks `clicks` and that figure's interval.
        """
        rows = [
            (name, measure.text, *run.row(column, measure))
            for name, run in self.runs.items()
            for column, measure in enumerate(self.measures)
        ]
        frame = pl.DataFrame(rows, _MEANS, orient="row")
        if not any(measure.record.compares_pairs for measure in self.measures):
            frame = frame.drop("sd_from_random")
        if self.estimates is not None:
            frame = frame.hstack(self.estimates)
        return frame.fill_nan(None)

    def per_query(self) -> pl.DataFrame:
        """Return run, query, measure and value, with no row where a query has no value."""
        texts = pl.Series([measure.text for measure in self.measures])
        parts = []
        for name, run in self.runs.items():
            row, column = np.nonzero(~np.isnan(run.values))
            cells = {"query": self.queries.decode(row), "measure": texts.gather(column)}
            part = pl.DataFrame(cells | {"value": run.values[row, column]})
            parts.append(part.select(pl.lit(name, pl.String).alias("run"), pl.all()))
        return pl.concat(parts)

    def significance(self) -> pl.DataFrame:
        """Compare each other run with the baseline, on the queries where both have a value.

        `low` and `high` bound the mean difference at 95%. `p_holm` corrects `p` for the number
        of runs. `gain`, `lose` and `level` are shares of the queries. With clicks, there is no `p`
        where documents that the log never showed could decide which run is better.
        """
        rows = []
        for column, measure in enumerate(self.measures):
            family = [self._against_baseline(name, column) for name in self._others]
            corrected = stats.holm(np.array([row["p"] for row in family]))
            for name, row, p in zip(self._others, family, corrected, strict=True):
                keys = {"run": name, "baseline": self.baseline, "measure": measure.text}
                rows.append(keys | row | {"p_holm": p})
        return pl.DataFrame(rows, _SIGNIFICANCE).fill_nan(None)

    def worst(self, n: int = 10) -> pl.DataFrame:
        """Return, for each run and measure, the n queries that lost most against the baseline."""
        require_list_length(n, "--worst")
        if not self._others:
            raise SettingError("Finding the queries that lost needs a run and a baseline run.")
        if not self._has_query_values:
            raise SettingError("Finding the queries that lost needs a measure such as ndcg@10.")
        values, own = self.per_query(), pl.col("run") == self.baseline
        before = values.filter(own).select("query", "measure", baseline="value")
        paired = values.filter(~own).join(before, ["query", "measure"], maintain_order="left")
        lost = paired.with_columns(difference=pl.col("value") - pl.col("baseline"))
        gain = self._merit("difference")
        return (
            lost.filter(gain < -stats.LEVEL_TOLERANCE)
            .sort(
                pl.col("run").cast(pl.Enum(self._others)),
                pl.col("measure").cast(pl.Enum([measure.text for measure in self.measures])),
                gain,
                maintain_order=True,
            )
            .filter(pl.int_range(pl.len()).over("run", "measure") < n)
        )

    def to_frame(self) -> pl.DataFrame:
        """Return the means, and with several runs their significance beside them."""
        return self._with_significance(self.means()) if self._others else self.means()

    def notes(self) -> list[str]:
        """Return the sentences that go with the table, such as which queries were left out."""
        if self.estimates is None or not self._others:
            return self.remarks
        tested = Comparison.significance(self)
        undecided = tested.filter(pl.col("p").is_null() & pl.col("low").is_not_null())
        return self.remarks + [
            f"No verdict on {run} against {self.baseline} in {measure}: documents that the log "
            "never showed could decide it. Show them with serve --explore, or run an experiment."
            for run, measure in undecided.select("run", "measure").iter_rows()
        ]

    def to_latex(self) -> str:
        """Return a tabular with the best of each measure in bold, and significance starred."""

        def cell(mean: str, row: dict[str, Any]) -> str:
            text = rf"\textbf{{{mean}}}" if row["is_best"] else mean
            if row["difference"] is None:
                return text
            return f"{text} (${row['difference']:+.4f}{'^{*}' * row['is_starred']}$)"

        notes = "".join(f"% {visible(line)}\n" for line in self._footnotes())
        return notes + tabular(self._rows(escape_latex, cell))

    def __repr__(self) -> str:
        def cell(mean: str, row: dict[str, Any]) -> str:
            if row["difference"] is not None:
                return f"{mean} ({row['difference']:+.4f}{'*' * row['is_starred']})"
            if self._others or row["value_low"] is None:
                return mean
            return f"{mean} ({row['value_low']:.4f} to {row['value_high']:.4f})"

        has_interval = not self._others and len(self.queries) > 1
        legend = ["(95% interval over queries.)"] * has_interval
        table = aligned(self._rows(str, cell))
        return "\n".join([table, *legend, *map(visible, self._footnotes())])

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(repr(self))}</pre>"

    @property
    def _others(self) -> list[str]:
        return [name for name in self.runs if name != self.baseline]

    @property
    def _has_query_values(self) -> bool:
        return not all(measure.record.is_whole_run for measure in self.measures)

    def _with_significance(self, means: pl.DataFrame) -> pl.DataFrame:
        keys = [*_labels(means), "measure"]
        return means.join(self.significance(), keys, how="left", maintain_order="left")

    def _merit(self, column: str) -> pl.Expr:
        """Return a table's column, negated in the rows of a measure for which lower is better."""
        signs = {measure.text: measure.sign for measure in self.measures}
        return pl.col(column) * pl.col("measure").replace_strict(signs, return_dtype=pl.Int8)

    def _against_baseline(self, name: str, column: int) -> dict[str, Any]:
        run, baseline = self.runs[name], self.runs[self.baseline]
        ours, theirs = run.values[:, column], baseline.values[:, column]
        both = ~np.isnan(ours - theirs)
        ours, theirs = ours[both], theirs[both]
        difference, low, high = stats.mean_interval(ours - theirs)
        if self.test == "unpaired":
            p = stats.unpaired_t(difference, *map(stats.variance_of_mean, (ours, theirs)))
        elif self.test == "randomisation":
            p = stats.randomisation(ours - theirs, self.seed)
        else:
            p = stats.paired_t(ours - theirs)
        if column in run.doubts and len(ours) > 1:
            doubts = run.doubts[column].less(baseline.doubts[column]).take(both)
            (_, low, high), doubtful = doubts.test(ours - theirs)
            p = float(np.maximum(p, doubtful))
        if self.measures[column].record.is_whole_run:
            difference = run.means[column] - baseline.means[column]
        found = {"difference": difference, "low": low, "high": high, "p": p}
        return found | stats.shares(self.measures[column].sign * (ours - theirs))._asdict()

    def _rows(
        self, escape: Callable[[str], str], cell: Callable[[str, dict[str, Any]], str]
    ) -> list[list[str]]:
        """Return a header and a row for each run. `cell` gets a mean and its row of `to_frame`."""
        frame, merit = self._with_significance(self.means()), self._merit("value")
        labels = _labels(frame)
        frame = frame.with_columns(
            is_best=(merit == merit.max().over("measure", *labels[:-1])) & bool(self._others),
            is_starred=(pl.col("p_holm") < _ALPHA).fill_null(False),
        )
        rows = [[escape(heading) for heading in [*labels, *map(str, self.measures)]]]
        for names, own in frame.group_by(labels, maintain_order=True):
            cells = [cell(_number(row["value"]), row) for row in own.iter_rows(named=True)]
            rows.append([*map(escape, names), *cells])
        return rows

    def _footnotes(self) -> list[str]:
        test = "randomisation test" if self.test == "randomisation" else f"{self.test} t-test"
        legend = f"(Change from {self.baseline}.) * p < {_ALPHA}: {test}, Holm's correction."
        return [legend] * bool(self._others) + self.notes()


def _labels(table: pl.DataFrame) -> list[str]:
    return [name for name in ("segment", "run") if name in table]


def _number(value: float | None) -> str:
    return "n/a" if value is None else f"{value:.4f}"
