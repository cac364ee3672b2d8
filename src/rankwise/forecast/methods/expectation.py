"""The expected measure of a list, from each document's chance of each grade."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rankwise.core.jit import kernel
from rankwise.core.stored import Stored, require_finite
from rankwise.core.types import Array, Doubles, Offsets, Positions, Singles, for_kernel
from rankwise.forecast.lists import JudgedLists, RankedLists
from rankwise.forecast.signals.scale import Scale, require_scale
from rankwise.forecast.target import TargetMeasures

_DEEPEST = 100
_MOST_LEVELS = 4
_MOST_CELLS = 2**23
_PLACE_COLUMNS = 5
_LUCKS = [0.0, 0.5, 1.0, 1.5, 2.0, 3.0]


@dataclass(frozen=True, eq=False)
class Expectation(Stored, kind="forecast-expectation"):
    """A logistic model of P(grade ≥ level), from the document and from its list as a whole.

    The grades of one query rise and fall together, which is why so many queries have nothing
    relevant. So each draw adds one normal term, of spread `luck`, to all of a list's log-odds.
    Every list meets the same `noise` [draws, depth], so a forecast never depends on its batch.
    """

    measures: TargetMeasures
    levels: Doubles
    features: Scale
    places: Scale
    weights: Doubles  # [features + places + list columns + 1, levels]
    luck: float
    noise: Singles

    @staticmethod
    def fit(
        examples: JudgedLists,
        context_of: Callable[[RankedLists], Singles],
        features: Scale,
        draws: int,
        seed: int,
    ) -> "Expectation":
        """Learn the grades of a sample of the lists.

        Args:
            examples: The judged lists.
            context_of: Gives a row of standard scores for each list.
            features: The scale of the documents' features.
            draws: How many sets of grades a forecast averages.
            seed: Fixes the sample and the draws.
        """
        rng = np.random.default_rng(seed)
        order = rng.permutation(len(examples))
        cells = np.minimum(examples.lists.lengths[order], _DEEPEST) * (len(features) + 40)
        sample = examples.take(np.sort(order[np.cumsum(cells) - cells < _MOST_CELLS]))
        offsets, entries, places = _places(for_kernel(sample.lists.offsets), sample.lists.score)
        scale = Scale.of(places)
        inputs = _Inputs(
            features.apply_to_rows(sample.lists.values, sample.lists.rows[entries]),
            scale.apply(places),
            context_of(sample.lists),
            offsets,
        )
        levels = _levels(sample.grade[entries])
        reached = sample.grade[entries, None] >= levels
        weights = _fit_logistic(inputs, reached)
        odds = inputs.log_odds(weights)
        luck = max(_LUCKS, key=lambda luck: _likelihood(odds[:, 0], reached[:, 0], offsets, luck))
        noise = _noise(draws, luck, rng)
        return Expectation(examples.measures, levels, features, scale, weights, luck, noise)

    @property
    def context_width(self) -> int:
        return len(self.weights) - len(self.features) - _PLACE_COLUMNS - 1

    def predict(self, lists: RankedLists, context: Singles) -> Doubles:
        """Return [lists, measures]. For a gain, that is the room that each list leaves for one."""
        offsets, entries, places = _places(for_kernel(lists.offsets), lists.score)
        features = self.features.apply_to_rows(lists.values, lists.rows[entries])
        odds = _Inputs(features, self.places.apply(places), context, offsets).log_odds(self.weights)
        odds *= _widening(self.luck)
        grades, drawn = _draw(odds, offsets, for_kernel(self.noise), for_kernel(self.levels))
        values = self.measures.of_grades(grades, drawn)
        expected = values.reshape(len(lists), len(self.noise), -1).sum(axis=1) / len(self.noise)
        return np.asarray((1 - expected) / 2 if self.measures.gain else expected)

    def verify(self) -> None:
        require_scale(self.places, _PLACE_COLUMNS)
        require_finite("the grade levels", self.levels, np.float64, None)
        require_finite("the grade model", self.weights, np.float64, None, len(self.levels))
        require_finite("the grade noise", self.noise, np.float32, None, _DEEPEST)


class _Inputs(NamedTuple):
    """What the grade model reads: two rows for each entry, and one for each list."""

    features: Singles
    places: Singles
    context: Singles
    offsets: Offsets

    def log_odds(self, weights: Doubles) -> Singles:
        first = self.features.shape[1]
        second = first + _PLACE_COLUMNS
        single = weights.astype(np.float32)
        own = self.features @ single[:first] + self.places @ single[first:second]
        shared = self.context @ single[second:-1] + single[-1]
        return np.asarray(own + shared.repeat(self.offsets[1:] - self.offsets[:-1], axis=0))

    def gradient(self, slope: Singles) -> Doubles:
        """Turn a cost's slope in the log-odds into its gradient in the weights."""
        summed = np.add.reduceat(slope, self.offsets[:-1])
        own = self.features.T @ slope, self.places.T @ slope
        return np.vstack([*own, self.context.T @ summed, summed.sum(axis=0)], dtype=np.float64)


@kernel
def _places(whole: Offsets, score: Doubles) -> tuple[Offsets, Positions, Doubles]:
    """Return the lists' tops, their entries, and where each stands by score and by rank."""
    offsets = np.zeros(len(whole), np.int64)
    for row in range(len(whole) - 1):
        offsets[row + 1] = offsets[row] + min(whole[row + 1] - whole[row], _DEEPEST)
    entries, places = np.empty(offsets[-1], np.int64), np.empty((offsets[-1], _PLACE_COLUMNS))
    for row in range(len(whole) - 1):
        top = score[whole[row] : whole[row] + offsets[row + 1] - offsets[row]]
        total = 0.0
        for value in top:
            total += value
        for place in range(len(top)):
            entries[offsets[row] + place] = whole[row] + place
            out = places[offsets[row] + place]
            out[0] = top[place]
            out[1] = top[place] - total / len(top)
            out[2] = top[place] - top[0]
            out[3] = np.log1p(place)
            out[4] = place / (whole[row + 1] - whole[row])
    return offsets, entries, places


@kernel
def _draw(
    odds: Singles, offsets: Offsets, noise: Singles, levels: Doubles
) -> tuple[Doubles, Offsets]:
    """Return the grades of every draw of every list, and the offsets of those draws."""
    grades = np.zeros(len(noise) * len(odds))
    drawn = np.zeros(len(noise) * (len(offsets) - 1) + 1, np.int64)
    at = 0
    for row in range(len(offsets) - 1):
        for draw in range(len(noise)):
            for entry in range(offsets[row], offsets[row + 1]):
                for level in range(len(levels)):
                    if noise[draw, entry - offsets[row]] >= odds[entry, level]:
                        break
                    grades[at] = levels[level]
                at += 1
            drawn[row * len(noise) + draw + 1] = at
    return grades, drawn


def _levels(grade: Doubles) -> Doubles:
    positive = grade[grade > 0] if grade.any() else np.ones(1)
    distinct = np.unique(positive)
    if len(distinct) <= _MOST_LEVELS:
        return distinct
    middles = (np.arange(_MOST_LEVELS) + 0.5) / _MOST_LEVELS
    return np.unique(np.quantile(positive, middles, method="lower"))


def _fit_logistic(inputs: _Inputs, reached: Array) -> Doubles:
    from scipy.optimize import minimize

    lengths = np.diff(inputs.offsets)
    # A long list is not worth many short ones, since its grades are not independent.
    worth = np.repeat(np.minimum(1, 10 / lengths), lengths).astype(np.float32)
    worth = np.tile(worth[:, None], reached.shape[1])
    hits = worth * reached
    width = inputs.features.shape[1] + _PLACE_COLUMNS + inputs.context.shape[1]
    penalty = np.r_[np.full(width, 300.0), 0.01][:, None]
    shape = len(penalty), reached.shape[1]

    # In these units each weight's curvature is near 1, which saves about half of the steps.
    unit = 1 / np.sqrt(penalty + np.maximum(hits.sum(axis=0) * (1 - reached.mean(axis=0)), 1))

    def cost(flat: Doubles) -> tuple[float, Doubles]:
        weights = flat.reshape(shape) * unit
        odds = inputs.log_odds(weights)
        softplus = _softplus(odds)
        loss = (worth * softplus - hits * odds).sum(dtype=np.float64)
        gradient = inputs.gradient(worth * np.exp(odds - softplus) - hits) + penalty * weights
        return loss + (penalty * weights**2).sum() / 2, (gradient * unit).ravel()

    start, options = np.zeros(shape), {"maxiter": 50, "ftol": 1e-6}
    start[-1] = np.log((hits.sum(axis=0) + 0.5) / ((worth - hits).sum(axis=0) + 0.5))
    found = minimize(cost, (start / unit).ravel(), jac=True, method="L-BFGS-B", options=options)
    return np.asarray(found.x.reshape(shape) * unit)


def _softplus(odds: Singles) -> Singles:
    """log(1 + eˣ), in calls that NumPy has vector code for, as it has not for `logaddexp`."""
    return np.asarray(np.maximum(odds, 0) + np.log(1 + np.exp(-np.abs(odds))))


def _widening(luck: float) -> float:
    """Noise pulls chances towards a half. This undoes that (Zeger, Liang and Albert 1988)."""
    return float(np.sqrt(1 + 0.346 * luck**2))


def _likelihood(odds: Singles, relevant: Array, offsets: Offsets, luck: float) -> float:
    """The log likelihood of the lists, with the shared term integrated out by quadrature."""
    nodes, shares = np.polynomial.hermite_e.hermegauss(15)
    shifted = odds * _widening(luck) + (luck * nodes[:, None]).astype(np.float32)
    each = np.add.reduceat(relevant * shifted - _softplus(shifted), offsets[:-1], axis=1)
    return float(np.logaddexp.reduce(each + np.log(shares)[:, None], axis=0).sum())


def _noise(draws: int, luck: float, rng: np.random.Generator) -> Singles:
    """Logistic noise for each place, less the list's normal term, both as Latin hypercubes."""
    from scipy.special import logit, ndtri

    even = (np.arange(draws) + 0.5) / draws
    own = rng.permuted(np.tile(logit(even), (_DEEPEST, 1)), axis=1).T
    return np.ascontiguousarray(own - luck * ndtri(even)[:, None], np.float32)
