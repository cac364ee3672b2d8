"""What `evaluate` returns for segments: the same tables, for each group of queries."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl

from rankwise.core.errors import InputError
from rankwise.data.ids import Ids, concat_ids
from rankwise.data.segments import Segments
from rankwise.data.tables.columns import some
from rankwise.data.tables.table import counted
from rankwise.measures.comparison import Comparison
from rankwise.measures.significance import holm

EVERY_QUERY, NO_SEGMENT = "(all)", "(none)"
_HURT_SHOWN = 3


@dataclass(frozen=True, eq=False, repr=False)
class SegmentedComparison(Comparison):
    """A comparison whose tables start with a `segment` column.

    `segments` holds a plain comparison for each segment, after one for "(all)". Queries in no
    segment come last, as "(none)". So `comparison.segments["tail"]["new", "map"]` is one mean.
    """

    segments: dict[str, Comparison]

    def means(self) -> pl.DataFrame:
        """Return each segment's means."""
        return self._stacked(Comparison.means)

    def per_query(self) -> pl.DataFrame:
        """Return each query's values, once for each segment that it is in."""
        return self._stacked(Comparison.per_query).filter(pl.col("segment") != EVERY_QUERY)

    def significance(self) -> pl.DataFrame:
        """Compare each other run with the baseline in each segment.

        Among many segments some differ by chance, so their `p_holm` corrects for the number of
        segments as well as of runs. That of "(all)" is as it is without segments.
        """
        frame = self._stacked(Comparison.significance)
        p, corrected = frame["p"].to_numpy(), frame["p_holm"].to_numpy(writable=True)
        in_segment = (frame["segment"] != EVERY_QUERY).to_numpy()
        for measure in self.measures:
            family = in_segment & (frame["measure"] == measure.text).to_numpy()
            corrected[family] = holm(p[family])
        return frame.with_columns(p_holm=pl.Series(corrected, dtype=pl.Float64).fill_nan(None))

    def worst(self, n: int = 10) -> pl.DataFrame:
        """Return, for each segment, run and measure, the n queries that lost most."""
        return self._stacked(lambda part: part.worst(n))

    def to_frame(self) -> pl.DataFrame:
        """Return the means. With several runs, add their significance and the most hurt query."""
        frame = super().to_frame()
        if not self._others or not self._has_query_values:
            return frame
        keys = ["segment", "run", "measure"]
        worst = self.worst(1).select(*keys, worst_query="query", worst_difference="difference")
        return frame.join(worst, keys, how="left", maintain_order="left")

    def notes(self) -> list[str]:
        """Return the remarks, then for each run and measure the queries that lost most."""
        lines = list(super().notes())
        if not self._others or not self._has_query_values:
            return lines
        worst = self.segments[EVERY_QUERY].worst(_HURT_SHOWN)
        for (run, measure), rows in worst.group_by("run", "measure", maintain_order=True):
            losses = [
                f"{query} ({self._segments_of(query)}) {difference:+.4f}"
                for query, difference in rows.select("query", "difference").iter_rows()
            ]
            lines.append(f"Hurt most by {run} in {measure}: {', '.join(losses)}.")
        return lines

    def _segments_of(self, query: object) -> str:
        names = [
            name
            for name, part in self.segments.items()
            if name not in (EVERY_QUERY, NO_SEGMENT) and part.queries.find([query])[0] >= 0
        ]
        return ", ".join(names) or "no segment"

    def _stacked(self, table: Callable[[Comparison], pl.DataFrame]) -> pl.DataFrame:
        return pl.concat(
            table(part).select(pl.lit(name, pl.String).alias("segment"), pl.all())
            for name, part in self.segments.items()
        )


def covering(segments: Segments, queries: Ids) -> tuple[Segments, list[str]]:
    """Return the segments that hold some of these queries, one for the rest, and remarks."""
    if taken := {EVERY_QUERY, NO_SEGMENT} & segments.keys():
        raise InputError(f"The tables use the name {min(taken)} themselves. Rename that segment.")
    placed, kept = np.zeros(len(queries), np.bool_), {}
    for name, group in segments.items():
        rows = queries.find(group)
        placed[rows[rows >= 0]] = True
        if (rows >= 0).any():
            kept[name] = group
    if not kept:
        given = Ids.of(concat_ids([group.values for group in segments.values()]))
        examples = [", ".join(map(repr, ids.text.head(3))) or "none" for ids in (given, queries)]
        raise InputError(
            f"The segments hold no query that is measured: they have {examples[0]}, and those are "
            f"{examples[1]}. Check the files, and which columns hold the ids."
        )
    remarks = []
    if empty := [name for name in segments if name not in kept]:
        remarks.append(f"Left out, with no query that is measured: {some(empty)}.")
    if not placed.all():
        kept[NO_SEGMENT] = queries.take(np.flatnonzero(~placed))
        rest = counted(len(kept[NO_SEGMENT]), "query")
        remarks.append(f"{rest} in no segment, shown as {NO_SEGMENT}.")
    return kept, remarks
