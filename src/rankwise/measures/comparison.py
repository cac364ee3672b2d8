"""What `evaluate` returns."""

import html
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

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
_MEANS = {"run": pl.String, "measure": pl.String, "value": pl.Float64} | dict.fromkeys(
    ["queries", "unjudged", "unlisted"], pl.Int64
)
_INTERVAL = dict.fromkeys(["value_low", "value_high"], pl.Float64)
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
    doubts: dict[int, stats.Doubts] = field(default_factory=dict)  # by column, with clicks

    def interval(self, column: int, measure: Measure) -> stats.Estimate:
        """Return a measure's mean over queries, with its 95% interval."""
        present = ~np.isnan(self.values[:, column])
        values = self.values[present, column]
        mean, low, high = stats.mean_interval(values)
        if column in self.doubts and len(values):
            (_, low, high), _ = self.doubts[column].take(present).test(values)
        if measure.is_accuracy and measure.custom is None:
            low, high = np.clip([low, high], 0, max(mean, 1))
        return stats.Estimate(mean, low, high)


class _Cell(NamedTuple):
    mean: str
    is_best: bool
    change: float | None
    is_significant: bool
    interval: stats.Estimate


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
        A click log adds the columns of `with_click_estimates`.
        """
        rows = [
            (name, measure.text, mean, count, run.unjudged, run.unlisted)
            for name, run in self.runs.items()
            for measure, mean, count in zip(self.measures, run.means, run.counts, strict=True)
        ]
        frame = pl.DataFrame(rows, _MEANS, orient="row")
        if any(measure.record.compares_pairs for measure in self.measures):
            scaled = np.concatenate([run.sd_from_random for run in self.runs.values()])
            frame = frame.with_columns(sd_from_random=scaled)
        ends = [
            run.interval(column, measure)[1:]
            for run in self.runs.values()
            for column, measure in enumerate(self.measures)
        ]
        frame = frame.hstack(pl.DataFrame(ends, _INTERVAL, orient="row"))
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
        if all(measure.is_whole_run for measure in self.measures):
            raise SettingError("Finding the queries that lost needs a measure such as ndcg@10.")
        values, own = self.per_query(), pl.col("run") == self.baseline
        before = values.filter(own).select("query", "measure", baseline="value")
        paired = values.filter(~own).join(before, ["query", "measure"], maintain_order="left")
        lost = paired.with_columns(difference=pl.col("value") - pl.col("baseline"))
        signs = {measure.text: _sign(measure) for measure in self.measures}
        gain = pl.col("difference") * pl.col("measure").replace_strict(signs, return_dtype=pl.Int8)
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
        if not self._others:
            return self.means()
        keys = [*self._label_columns, "run", "measure"]
        return self.means().join(self.significance(), keys, how="left", maintain_order="left")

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
        rows = [[escape_latex(heading) for heading in self._headings()]]
        for labels, cells in self._rows():
            rows.append([escape_latex(label) for label in labels])
            for cell in cells:
                text = rf"\textbf{{{cell.mean}}}" if cell.is_best else cell.mean
                if cell.change is not None:
                    text += f" (${cell.change:+.4f}{'^{*}' * cell.is_significant}$)"
                rows[-1].append(text)
        return "".join(f"% {visible(line)}\n" for line in self._footnotes()) + tabular(rows)

    def __repr__(self) -> str:
        rows = [self._headings()]
        for labels, cells in self._rows():
            rows.append(labels)
            for cell in cells:
                star = "*" * cell.is_significant
                change = "" if cell.change is None else f" ({cell.change:+.4f}{star})"
                _, low, high = cell.interval
                alone = not self._others and not np.isnan(low)
                rows[-1].append(cell.mean + (f" ({low:.4f} to {high:.4f})" if alone else change))
        has_interval = not self._others and len(self.queries) > 1
        legend = ["(95% interval over queries.)"] * has_interval
        return "\n".join([aligned(rows), *legend, *map(visible, self._footnotes())])

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(repr(self))}</pre>"

    @property
    def _others(self) -> list[str]:
        return [name for name in self.runs if name != self.baseline]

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
        if self.measures[column].is_whole_run:
            difference = run.means[column] - baseline.means[column]
        found = {"difference": difference, "low": low, "high": high, "p": p}
        return found | stats.shares(_sign(self.measures[column]) * (ours - theirs))._asdict()

    @property
    def _label_columns(self) -> list[str]:
        """The columns that come before `run`, where the tables have several parts."""
        return []

    def _labelled_parts(self) -> list[tuple[list[str], "Comparison"]]:
        return [([], self)]

    def _headings(self) -> list[str]:
        return [*self._label_columns, "run", *(measure.text for measure in self.measures)]

    def _rows(self) -> Iterator[tuple[list[str], list[_Cell]]]:
        keys = [*self._label_columns, "run", "measure"]
        starred = (pl.col("p_holm") < _ALPHA).fill_null(False)
        tested = self.significance().select(*keys, "difference", starred)
        changes = {row[:-2]: row[-2:] for row in tested.iter_rows()}
        for labels, part in self._labelled_parts():
            means = np.array([run.means for run in part.runs.values()])
            signed = means * [_sign(measure) for measure in self.measures]
            best = (signed == np.fmax.reduce(signed)) & bool(self._others)
            for row, name in enumerate(part.runs):
                cells = []
                for column, measure in enumerate(self.measures):
                    change, star = changes.get((*labels, name, measure.text), (None, False))
                    mean, interval = means[row, column], part.runs[name].interval(column, measure)
                    cells.append(_Cell(_number(mean), best[row, column], change, star, interval))
                yield [*labels, name], cells

    def _footnotes(self) -> list[str]:
        test = "randomisation test" if self.test == "randomisation" else f"{self.test} t-test"
        legend = f"(Change from {self.baseline}.) * p < {_ALPHA}: {test}, Holm's correction."
        return [legend] * bool(self._others) + self.notes()


def _number(value: float) -> str:
    return "n/a" if np.isnan(value) else f"{value:.4f}"


def _sign(measure: Measure) -> int:
    return -1 if measure.lower_is_better else 1
