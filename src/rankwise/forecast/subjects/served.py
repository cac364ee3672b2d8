"""What is left of a search query's usual list in the list that is served.

Every candidate has a chance of being relevant, so any list of them has an expected gain. The
served list's gain over the usual list's says how much rules, diversity or a cut have cost.
"""

from dataclasses import dataclass

import numpy as np

from rankwise.core.ragged import place_in_row, row_of_each
from rankwise.core.stored import Stored, require_finite
from rankwise.core.types import Array, Doubles, Offsets
from rankwise.data.log.pairs import pair_keys
from rankwise.data.run import Run
from rankwise.data.splits import sample_rows
from rankwise.forecast.lists import JudgedLists
from rankwise.forecast.methods.rescaled import DISCOUNTS, left_signal
from rankwise.forecast.target import TargetMeasures
from rankwise.rankers.calibration import logistic

_TERMS = 3
_MOST_ENTRIES = 200_000
_LOWEST, _HIGHEST = -6.0, 3.0  # logs of what is left; past these a forecast no longer moves


@dataclass(frozen=True, eq=False)
class Relevance(Stored, kind="forecast-relevance"):
    """A logistic model of a candidate's relevance, from where it stands in its own list."""

    weights: Doubles  # [terms and a constant]

    @staticmethod
    def fit(examples: JudgedLists) -> "Relevance":
        """Learn from the lists that have something relevant, since only those can lose it."""
        from sklearn.linear_model import LogisticRegression

        lists, relevant = examples.lists, examples.grade > 0
        row = row_of_each(lists.offsets)
        useful = np.bincount(row, relevant, len(lists))[row] > 0
        at = sample_rows(np.flatnonzero(useful), _MOST_ENTRIES, 0)
        # A relevant and an irrelevant entry of no standing, so that neither is ever absent.
        terms = np.vstack([_terms(lists.offsets, lists.score)[at], np.zeros((2, _TERMS))])
        # A long list is not worth many short ones, since its grades are not independent.
        worth = np.r_[np.minimum(1, 10 / lists.lengths)[row[at]], 1, 1]
        line = LogisticRegression().fit(terms, np.r_[relevant[at], True, False], worth)
        return Relevance(np.r_[line.coef_[0], line.intercept_].astype(np.float64))

    def left(
        self, candidates: Run, usual: Run, served: Run, measures: TargetMeasures
    ) -> dict[str, Doubles]:
        """Return the log of the served lists' expected gain over the usual ones', by signal."""
        odds = _terms(candidates.offsets, candidates.score) @ self.weights[:-1] + self.weights[-1]
        chance, keys = logistic(odds) + 1e-9, _keys(candidates)
        order = np.argsort(keys)
        own, whole = (
            _gains(run, chance[order[np.searchsorted(keys, _keys(run), sorter=order)]], measures)
            for run in (served, usual)
        )
        with np.errstate(divide="ignore"):
            return {name: np.log(own[name] / whole[name]).clip(_LOWEST, _HIGHEST) for name in own}

    def verify(self) -> None:
        require_finite("the chances of relevance", self.weights, np.float64, _TERMS + 1)


def places_read(lengths: Array, measures: TargetMeasures) -> Array:
    """Return [lists, measures]: how many places of each list a measure reads."""
    cutoffs = [measure.cutoff or np.inf for measure in measures.parsed]
    return np.asarray(np.minimum(lengths[:, None], cutoffs))


def _keys(run: Run) -> Array:
    return pair_keys(row_of_each(run.offsets), run.item)


def _gains(run: Run, chance: Doubles, measures: TargetMeasures) -> dict[str, Array]:
    row, rank = row_of_each(run.offsets), place_in_row(run.offsets) + 1
    discounted = chance, chance / np.log2(rank + 1), chance / rank
    return {
        left_signal(measure.text, name): np.bincount(
            row, gain * (rank <= (measure.cutoff or np.inf)), len(run)
        )
        for measure in measures.parsed
        for name, gain in zip(DISCOUNTS, discounted, strict=True)
    }


def _terms(offsets: Offsets, score: Doubles) -> Doubles:
    """Each entry's log rank, its share of the way down, and its standard score in its list."""
    row, place, lengths = row_of_each(offsets), place_in_row(offsets), np.diff(offsets)
    score = np.nan_to_num(score).clip(-1e30, 1e30)
    gap = score - (np.bincount(row, score) / lengths)[row]
    spread = np.sqrt(np.bincount(row, gap**2) / lengths)[row]
    standard = np.divide(gap, spread, out=np.zeros(len(gap)), where=spread > 0)
    return np.column_stack([np.log1p(place), place / lengths[row], standard.clip(-4, 4)])
