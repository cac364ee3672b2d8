"""Measuring lists by clicks, without favouring the ranker that made the log.

A document's gain g is its clicks over the looks that it got, which is unbiased however few they
were. A place's weight w is the measure's value for a list whose only relevant item is there. Then

    value(q) = Σₖ wₖ·g(the document at k) / mean over all queries of the same sum in the best order.

Rounding gains to grades, or dividing each query by its own best, would shrink the rare clicks on
low places, and with them every ranker but the one in use.
"""

from typing import NamedTuple

import numpy as np

from rankwise.core.errors import SettingError
from rankwise.core.ragged import keep_entries, offsets_of, place_in_row, row_of_each
from rankwise.core.types import Codes, Doubles, Mask, Offsets, Positions, Singles
from rankwise.data.ids import Ids
from rankwise.data.judgments import Judgments
from rankwise.data.run import Run
from rankwise.data.search.clicks import ClickLog
from rankwise.measures.conventions import Convention
from rankwise.measures.hits import Hits
from rankwise.measures.measure import Measure
from rankwise.measures.record import HitMeasure
from rankwise.measures.significance import Doubts, Estimate, mean_interval


class ClickGains(NamedTuple):
    """What a log says of each place of a run, and of the best order of its own documents.

    Attributes:
        offsets: Where each of the run's lists starts.
        depth: For each place, how many documents the log showed for its query.
        unshown: Whether the log never showed the place's document for that query.
        known: The document's gain, or 0 if it is unshown.
        estimated: The same, but with a stand-in's gain where it is unshown, and 0 past `depth`.
        top: The mean gain of the document that got most looks in each query.
        best_offsets, best: Each judged query's gains, highest first.
        error, best_error: The `error` of the looks behind `estimated` and `best`.
    """

    offsets: Offsets
    depth: Positions
    unshown: Mask
    known: Doubles
    estimated: Doubles
    top: float
    best_offsets: Offsets
    best: Doubles
    error: Singles
    best_error: Singles

    @staticmethod
    def of(run: Run, truth: Judgments) -> "ClickGains":
        assert truth.clicks is not None
        gain, (_, exposure, error) = truth.clicks.gain(), truth.clicks
        judged_query = row_of_each(truth.offsets)
        shown_offsets = keep_entries(truth.offsets, exposure > 0)
        by_looks = np.lexsort((-exposure, judged_query))
        by_looks = by_looks[exposure[by_looks] > 0]

        query = truth.queries.find(run.queries)[row_of_each(run.offsets)]
        entry = truth.entries_of(run)
        unshown = (entry < 0) | (exposure[entry] == 0)
        depth = np.where(query < 0, 0, np.diff(shown_offsets)[query])
        within = place_in_row(run.offsets) < depth

        listed = np.zeros(len(gain), np.bool_)
        listed[entry[within & ~unshown]] = True
        displaced, needing = by_looks[~listed[by_looks]], within & unshown
        stand_in = _spread_over(query[needing], judged_query[displaced], len(truth))
        known = np.where(unshown, 0.0, gain[entry])
        entry[needing] = displaced[stand_in]
        of_places = run.offsets, depth, unshown, known, gain[entry] * within

        top = float(gain[by_looks[place_in_row(shown_offsets) == 0]].mean())
        best = np.lexsort((-gain, judged_query))
        return ClickGains(*of_places, top, truth.offsets, gain[best], error[entry], error[best])

    def values(self, measure: Measure, rules: Convention) -> Doubles:
        """Return each list's value, with stand-ins for its unshown documents."""
        return self._relative(self.estimated, self.best, self._weights(measure, rules))

    def doubts(self, measure: Measure, rules: Convention) -> Doubts:
        """Return how far each list's value may be off for reasons that all queries share."""
        weights = self._weights(measure, rules)
        hopeful = self.known + self.top * (self.unshown & self.counted(measure))
        extremes = [self._relative(gain, self.best, weights) for gain in (self.known, hopeful)]
        values, shifted = self._relative(self.estimated, self.best, weights), []
        for error, best_error in zip(self.error.T, self.best_error.T, strict=True):
            gains = self.estimated * np.exp(error), self.best * np.exp(best_error)
            shifted.append(self._relative(*gains, weights) - values)
        return Doubts(np.column_stack(extremes), np.column_stack(shifted))

    def counted(self, measure: Measure) -> Mask:
        """Mark the places down to the cutoff. A measure with none goes as deep as the log does."""
        return np.asarray(place_in_row(self.offsets) < (measure.cutoff or self.depth))

    def earned(self, cutoff: int | None, log: ClickLog, queries: Ids, row: Codes) -> Estimate:
        """Return the clicks a search, Σₖ θₖ·gain, where θₖ is the chance of a look at place k.

        The mean is over the log's searches for some queries, among which each list has its `row`.
        Its interval is that of a ratio, linearised, with queries as the units that were drawn. It
        also spans what the unshown documents may be worth.
        """
        looks = log.looks.at(np.arange(cutoff or len(log.looks.chance)) + 1)
        searches = log.searches[log.queries.find(queries)]
        if not searches.any():
            return Estimate(np.nan, np.nan, np.nan)

        def a_search(gain: Doubles) -> Estimate:
            clicks = np.zeros(len(searches))
            clicks[row] = _weighted_sums(self.offsets, gain, looks)
            mean = np.average(clicks, weights=searches)
            return mean_interval(mean + searches / searches.mean() * (clicks - mean))

        extremes = self.known, self.known + self.top * self.unshown
        return a_search(self.estimated).spanning([a_search(gain).value for gain in extremes])

    def _weights(self, measure: Measure, rules: Convention) -> Doubles:
        """Return the measure of a list whose only relevant item is at each place in turn."""
        if not isinstance(measure.record, HitMeasure) or measure.lower_is_better:
            raise SettingError(f"A click log cannot judge {measure} fairly. Use ndcg, rr or rbp.")
        longest = max(np.diff(each).max(initial=1) for each in (self.offsets, self.best_offsets))
        places = measure.cutoff or int(longest)
        each, grade = np.arange(places + 1), np.full(places, measure.rel)
        hits = Hits(np.full(places, places), each, each[:-1], grade, each, grade, measure.rel)
        return np.nan_to_num(measure.of_hits(hits, rules))

    def _relative(self, gain: Doubles, best: Doubles, weights: Doubles) -> Doubles:
        divisor = _weighted_sums(self.best_offsets, best, weights).mean()
        return np.asarray(_weighted_sums(self.offsets, gain, weights) / (divisor or 1))


def reads_gains(measure: Measure) -> bool:
    """Whether clicks give this measure through gains. The share that was judged needs none."""
    return measure.is_accuracy and measure.name != "judged"


def _weighted_sums(offsets: Offsets, gain: Doubles, weights: Doubles) -> Doubles:
    weight = np.append(weights, 0.0)[np.minimum(place_in_row(offsets), len(weights))]
    return np.bincount(row_of_each(offsets), gain * weight, len(offsets) - 1).astype(np.float64)


def _spread_over(needing: Codes, offered: Codes, queries: int) -> Positions:
    """Pair each query's unshown documents, in order, with those that they displaced.

    Of two equally good rankers, the nth document that only one lists is as good as the nth that
    only the other lists. A short list displaces more than it adds, so its picks are spread evenly.

    Args:
        needing: The query of each unshown document. A query's are together.
        offered: The query of each displaced document, in rising order.
        queries: How many queries there are.

    >>> _spread_over(np.array([1, 0, 0]), np.array([0, 0, 1, 1, 1]), 2).tolist()
    [3, 0, 1]
    """
    supply, demand = (np.bincount(query, minlength=queries) for query in (offered, needing))
    starts = np.flatnonzero(np.diff(needing, prepend=-1))
    nth = place_in_row(np.append(starts, len(needing)))
    pick = (2 * nth + 1) * supply[needing] // (2 * demand[needing])
    return np.asarray(offsets_of(supply)[needing] + pick)
