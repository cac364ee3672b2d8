"""What `evaluate` returns."""

import html
from dataclasses import dataclass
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
_MEANS = {"run": pl.String, "measure": pl.String, "value": pl.Float64} | dict.fromkeys(
    ["queries", "unjudged", "unlisted"], pl.Int64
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

    def __getitem__(self, key: str | tuple[str, str]) -> float:
        if isinstance(key, str) and len(self.runs) > 1:
            raise SettingError(f"Name the run too, as in comparison[{self.baseline!r}, {key!r}].")
        run, text = (self.baseline, key) if isinstance(key, str) else key
        require_choice("run", run, self.runs)
        measure = Measure.parse(text)
        if measure not in self.measures:
            require_choice("measure", text, [known.text for known in self.measures])
        return float(self.runs[run].means[self.measures.index(measure)])

    def means(self) -> pl.DataFrame:
        """Return run, measure and value, then how many queries were counted and left out.

        ILD and EILD add `sd_from_random`: how many of random lists' standard deviations the
        value lies above their mean.
        """
        rows = [
            (name, measure.text, mean, count, run.unjudged, run.unlisted)
            for name, run in self.runs.items()
            for measure, mean, count in zip(self.measures, run.means, run.counts, strict=True)
        ]
        frame = pl.DataFrame(rows, _MEANS, orient="row")
        if any(measure.name in ("ild", "eild") for measure in self.measures):
            scaled = np.concatenate([run.sd_from_random for run in self.runs.values()])
            frame = frame.with_columns(sd_from_random=scaled)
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
        of runs. `gain`, `lose` and `level` are shares of the queries.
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
        return (
            lost.filter(pl.col("difference") < -stats.LEVEL_TOLERANCE)
            .sort(
                pl.col("run").cast(pl.Enum(self._others)),
                pl.col("measure").cast(pl.Enum([measure.text for measure in self.measures])),
                "difference",
                maintain_order=True,
            )
            .filter(pl.int_range(pl.len()).over("run", "measure") < n)
        )

    def to_frame(self) -> pl.DataFrame:
        """Return the means, and with several runs their significance beside them."""
        if not self._others:
            return self.means()
        keys = ["run", "measure"]
        return self.means().join(self.significance(), keys, how="left", maintain_order="left")

    def to_latex(self) -> str:
        """Return a tabular with the best of each measure in bold, and significance starred."""
        means = np.array([run.means for run in self.runs.values()])
        signed = means * [-1 if measure.lower_is_better else 1 for measure in self.measures]
        best = (signed == np.fmax.reduce(signed)) & bool(self._others)
        changes = self._changes()
        rows = [["run", *(escape_latex(measure.text) for measure in self.measures)]]
        for row, name in enumerate(self.runs):
            rows.append([escape_latex(name)])
            for column, measure in enumerate(self.measures):
                cell = _number(means[row, column])
                cell = rf"\textbf{{{cell}}}" if best[row, column] else cell
                difference, significant = changes.get((name, measure.text), (None, False))
                if difference is not None:
                    cell += f" (${difference:+.4f}{'^{*}' * significant}$)"
                rows[-1].append(cell)
        return "".join(f"% {visible(line)}\n" for line in self._footnotes()) + tabular(rows)

    def __repr__(self) -> str:
        changes = self._changes()
        rows = [["run", *(measure.text for measure in self.measures)]]
        for name, run in self.runs.items():
            rows.append([name])
            for measure, mean in zip(self.measures, run.means, strict=True):
                difference, significant = changes.get((name, measure.text), (None, False))
                change = "" if difference is None else f" ({difference:+.4f}{'*' * significant})"
                rows[-1].append(_number(mean) + change)
        return "\n".join([aligned(rows), *map(visible, self._footnotes())])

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
        if self.measures[column].is_whole_run:
            difference = run.means[column] - baseline.means[column]
        found = {"difference": difference, "low": low, "high": high, "p": p}
        return found | stats.shares(ours - theirs)._asdict()

    def _changes(self) -> dict[tuple[str, str], tuple[float | None, bool]]:
        starred = (pl.col("p_holm") < _ALPHA).fill_null(False)
        rows = self.significance().select("run", "measure", "difference", starred).iter_rows()
        return {(run, measure): (change, star) for run, measure, change, star in rows}

    def _footnotes(self) -> list[str]:
        test = "randomisation test" if self.test == "randomisation" else f"{self.test} t-test"
        legend = f"(Change from {self.baseline}.) * p < {_ALPHA}: {test}, Holm's correction."
        return [legend] * bool(self._others) + self.remarks


def _number(value: float) -> str:
    return "n/a" if np.isnan(value) else f"{value:.4f}"
