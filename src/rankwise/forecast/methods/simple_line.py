"""A line through the simple signals: what a forecast falls back on when queries are few."""

from dataclasses import dataclass

import numpy as np

from rankwise.core.stored import Stored, require, require_finite
from rankwise.core.types import Doubles
from rankwise.forecast.lists import JudgedLists, RankedLists
from rankwise.forecast.signals.scores import simple_signals

KNOTS = 33

# Before any data, agreement counts as much as the four predictors from the scores together.
_PRIOR = {"spread": 0.25, "nqc": 0.25, "wig": 0.25, "smv": 0.25, "agreement": 1.0}
# The rows' worth of pull towards that mix. From 25 to 400, τ moves by under 0.01 on Robust03 and
# on Cranfield.
_PULL = 50.0


@dataclass(frozen=True, eq=False)
class SimpleLine(Stored, kind="forecast-simple-line"):
    """A ridge on the simple signals' normal scores, drawn towards one fixed mix of them.

    Fifty queries can say how much that mix matters, but not which of its parts is best. A normal
    score is the normal quantile of a value's rank in training, which tames the signals' long tails.

    Attributes:
        names: The signals that it reads.
        knots: [names, KNOTS], each signal's quantiles in training.
        scores: [names, KNOTS], the normal score at each knot.
        weights: [names and a constant, measures].
    """

    names: list[str]
    knots: Doubles
    scores: Doubles
    weights: Doubles

    @staticmethod
    def fit(examples: JudgedLists) -> "SimpleLine":
        """Learn every measure of the judged lists."""
        lists, target = examples.lists, examples.target
        chosen = simple_signals(lists.signal_names, lists.signals)
        names = list(chosen.values())
        curves = np.array([_normal_curve(lists.signal(name)) for name in names])
        knots, scores = curves[:, 0].copy(), curves[:, 1].copy()
        design = _normal_scores(lists, names, knots, scores)
        center, mean = design.mean(axis=0), target.mean(axis=0)
        design, target = design - center, target - mean

        mix = np.array([_PRIOR.get(label, 0.0) for label in chosen])
        mixed = design @ mix
        prior = np.outer(mix, mixed @ target / (mixed @ mixed + 1))
        gram = design.T @ design + _PULL * np.eye(len(names))
        weights = np.linalg.solve(gram, design.T @ target + _PULL * prior)
        return SimpleLine(names, knots, scores, np.vstack([weights, mean - center @ weights]))

    def predict(self, lists: RankedLists) -> Doubles:
        """Return [lists, measures]."""
        design = _normal_scores(lists, self.names, self.knots, self.scores)
        return np.asarray(design @ self.weights[:-1] + self.weights[-1])

    def verify(self) -> None:
        require(all(isinstance(name, str) for name in self.names), "a signal's name is not text")
        require_finite("the signals' quantiles", self.knots, np.float64, len(self.names), KNOTS)
        require_finite("the normal scores", self.scores, np.float64, len(self.names), KNOTS)
        require_finite("the line", self.weights, np.float64, len(self.names) + 1, None)


def _normal_curve(signal: Doubles) -> tuple[Doubles, Doubles]:
    """Return quantiles and their normal scores. Equal quantiles share their mean score."""
    from scipy.special import ndtri

    shares = (np.arange(KNOTS) + 0.5) / KNOTS
    known = signal[np.isfinite(signal)]
    knots = np.quantile(known, shares) if len(known) else np.zeros(KNOTS)
    tie = np.unique(knots, return_inverse=True)[1]
    return knots, (np.bincount(tie, ndtri(shares)) / np.bincount(tie))[tie]


def _normal_scores(
    lists: RankedLists, names: list[str], knots: Doubles, scores: Doubles
) -> Doubles:
    design = np.empty((len(lists), len(names)))
    for at, name in enumerate(names):
        design[:, at] = np.interp(lists.signal(name), knots[at], scores[at])
    design[np.isnan(design)] = 0
    return design
