"""What is left of a search query's usual list in the list that is served.

Every candidate has a chance of being relevant, so any list of them has an expected gain. The
served list's gain over the usual list's says how much rules, diversity or a cut have cost.
"""

from dataclasses import dataclass

import numpy as np

from rankwise.core.ragged import place_in_row, row_of_each
from rankwise.core.stored import Stored, require, require_finite
from rankwise.core.types import Array, Doubles, Mask, Offsets
from rankwise.data.log.pairs import pair_keys
from rankwise.data.run import Run
from rankwise.data.splits import sample_rows
from rankwise.forecast.lists import JudgedLists, RankedLists
from rankwise.forecast.methods.base import ForecastMethod, LossReport
from rankwise.forecast.target import TargetMeasures
from rankwise.model.base import learned
from rankwise.rankers.calibration import logistic

_TERMS = 3
_SAME = 1e-9
_MOST_ENTRIES = 200_000
_LOWEST, _HIGHEST = -6.0, 3.0  # logs of what is left; past these a forecast no longer moves

# How a measure may discount its places. What is left of the list is worked out for each.
_DISCOUNTS = ("flat", "logarithmic", "reciprocal")

_START = np.array([1 / 3, 1 / 3, 1 / 3, 0, 0])  # the geometric mean of what is left
_PULL = 0.3  # towards that, which matters only for a few dozen lists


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
        terms = np.vstack([_standing(lists.offsets, lists.score)[at], np.zeros((2, _TERMS))])
        # A long list is not worth many short ones, since its grades are not independent.
        worth = np.r_[np.minimum(1, 10 / lists.lengths)[row[at]], 1, 1]
        line = LogisticRegression().fit(terms, np.r_[relevant[at], True, False], worth)
        return Relevance(np.r_[line.coef_[0], line.intercept_].astype(np.float64))

    def left(
        self, candidates: Run, usual: Run, served: Run, measures: TargetMeasures
    ) -> dict[str, Doubles]:
        """Return the log of the served lists' expected gain over the usual ones', by signal."""
        odds = _standing(candidates.offsets, candidates.score) @ self.weights[:-1]
        chance, keys = logistic(odds + self.weights[-1]) + 1e-9, _keys(candidates)
        order = np.argsort(keys)
        own, whole = (
            _gains(run, chance[order[np.searchsorted(keys, _keys(run), sorter=order)]], measures)
            for run in (served, usual)
        )
        with np.errstate(divide="ignore"):
            return {name: np.log(own[name] / whole[name]).clip(_LOWEST, _HIGHEST) for name in own}

    def verify(self) -> None:
        require_finite("the chances of relevance", self.weights, np.float64, _TERMS + 1)


def served_signals(
    relevance: Relevance | None,
    measures: TargetMeasures,
    candidates: Run,
    usual: Run,
    served: Run,
    forecast: Doubles,
) -> tuple[RankedLists, Mask]:
    """Describe served lists, and mark where a measure tells them from the usual ones.

    Args:
        relevance: Without it, only a list's length says how much it has lost.
        measures: What is forecast.
        candidates, usual, served: Each query's candidates, and two lists of them.
        forecast: [lists, measures], for the usual lists.
    """
    texts, read = measures.measures, places_read(usual.lengths, measures)
    filled = np.log(np.minimum(np.maximum(served.lengths, 1)[:, None] / read, 1))
    signals = {f"whole {text}": own for text, own in zip(texts, forecast.T, strict=True)}
    signals |= {f"filled for {text}": own for text, own in zip(texts, filled.T, strict=True)}
    if relevance is None:
        return RankedLists.of_signals(signals), filled < 0
    left = relevance.left(candidates, usual, served, measures)
    moved = np.abs(np.array(list(left.values()))) > _SAME
    changed = moved.reshape(len(texts), len(_DISCOUNTS), -1).any(axis=1).T
    return RankedLists.of_signals(signals | left), changed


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
        f"{name} gain left for {measure.text}": np.bincount(
            row, gain * (rank <= (measure.cutoff or np.inf)), len(run)
        )
        for measure in measures.parsed
        for name, gain in zip(_DISCOUNTS, discounted, strict=True)
    }


def _standing(offsets: Offsets, score: Doubles) -> Doubles:
    """Each entry's log rank, its share of the way down, and its standard score in its list."""
    row, place, lengths = row_of_each(offsets), place_in_row(offsets), np.diff(offsets)
    score = np.nan_to_num(score).clip(-1e30, 1e30)
    gap = score - (np.bincount(row, score) / lengths)[row]
    spread = np.sqrt(np.bincount(row, gap**2) / lengths)[row]
    standard = np.divide(gap, spread, out=np.zeros(len(gap)), where=spread > 0)
    return np.column_stack([np.log1p(place), place / lengths[row], standard.clip(-4, 4)])


class Rescaled(ForecastMethod, kind="forecast-rescaled"):
    """With u the usual forecast and k the logs of what is left, u · exp(a·k + (b·u + c·k₂)·k₂).

    There is no constant, so a list that barely differs from the usual one has nearly its forecast.
    """

    measures_: list[str] = learned()
    weights_: Doubles = learned()  # [measures, terms]

    def _fit(self, examples: JudgedLists, report: LossReport) -> None:
        self.measures_ = examples.measures.measures
        pairs = zip(self.measures_, examples.target.T, strict=True)
        self.weights_ = np.array([_fitted(*_terms(examples.lists, m), own) for m, own in pairs])

    def _predict(self, lists: RankedLists) -> Doubles:
        pairs = zip(self.measures_, self.weights_, strict=True)
        return np.column_stack([_rescaled(*_terms(lists, m), own) for m, own in pairs])

    @property
    def outputs(self) -> int:
        return len(self.measures_)

    def verify(self) -> None:
        require(all(isinstance(text, str) for text in self.measures_), "a measure is not text")
        require_finite("the weights", self.weights_, np.float64, self.outputs, len(_START))


def _terms(lists: RankedLists, measure: str) -> tuple[Doubles, Doubles]:
    usual = lists.signal(f"whole {measure}")
    left = [lists.signal(f"{discount} gain left for {measure}") for discount in _DISCOUNTS]
    return usual, np.column_stack([*left, usual * left[1], left[1] ** 2])


def _rescaled(usual: Doubles, terms: Doubles, weights: Doubles) -> Doubles:
    return np.asarray(usual * np.exp(np.minimum(terms @ weights, 5)))


def _fitted(usual: Doubles, terms: Doubles, target: Doubles) -> Doubles:
    from scipy.optimize import least_squares

    def errors(weights: Doubles) -> Doubles:
        missed = _rescaled(usual, terms, weights) - target
        return np.concatenate([missed, _PULL * (weights - _START)])

    return np.asarray(least_squares(errors, _START).x)
