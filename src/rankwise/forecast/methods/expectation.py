"""The expected measure of a list, from each document's chance of each grade."""

from dataclasses import dataclass

import numpy as np

from rankwise.core.ragged import offsets_of, place_in_row, row_of_each, take_rows
from rankwise.core.stored import Stored, require, require_finite
from rankwise.core.threads import weighted_spans
from rankwise.core.types import Array, Doubles, Offsets, Positions, Singles
from rankwise.forecast.lists import Aim, Examples, Lists
from rankwise.forecast.scale import Scale, require_scale

_DEEPEST = 100
_MOST_LEVELS = 4
_MOST_CELLS = 2**24
_PLACE_COLUMNS = 5
_LUCKS = [0.0, 0.5, 1.0, 1.5, 2.0, 3.0]


@dataclass(frozen=True, eq=False)
class Expectation(Stored, kind="forecast-expectation"):
    """A logistic model of P(grade ≥ level), from the document and from its list as a whole.

    The grades of one query rise and fall together, which is why so many queries have nothing
    relevant. So each draw adds one normal term, of spread `luck`, to all of a list's log-odds.
    Every list meets the same `noise` [draws, depth], so a forecast never depends on its batch.
    """

    aim: Aim
    levels: Doubles
    features: Scale
    places: Scale
    weights: Doubles  # [features + places + list columns + 1, levels]
    luck: float
    noise: Singles

    @staticmethod
    def fit(
        examples: Examples, context: Singles, features: Scale, draws: int, seed: int
    ) -> "Expectation":
        """`context` has a row of standard scores for each list."""
        rng = np.random.default_rng(seed)
        order = rng.permutation(len(examples))
        cells = np.minimum(examples.lists.lengths[order], _DEEPEST) * (len(features) + 40)
        chosen = np.sort(order[np.cumsum(cells) - cells < _MOST_CELLS])
        offsets, entries = _tops(examples.lists, chosen)
        places = _places(examples.lists, chosen, offsets, entries)
        scale = Scale.of(places)
        own = np.hstack([features.apply(examples.lists.features_of(entries)), scale.apply(places)])
        levels = _levels(examples.grade[entries])
        reached = examples.grade[entries, None] >= levels
        weights = _fit_logistic(own, context[chosen], offsets, reached)
        odds = _log_odds(own, context[chosen], offsets, weights)
        luck = max(_LUCKS, key=lambda luck: _likelihood(odds[:, 0], reached[:, 0], offsets, luck))
        noise = _noise(draws, luck, rng)
        return Expectation(examples.aim, levels, features, scale, weights, luck, noise)

    @property
    def context_width(self) -> int:
        return len(self.weights) - len(self.features) - _PLACE_COLUMNS - 1

    def predict(self, lists: Lists, context: Singles) -> Doubles:
        work = offsets_of(np.minimum(lists.lengths, _DEEPEST))
        spans = weighted_spans(work, 2**14)
        return np.concatenate([self._expect(lists, context, np.arange(*span)) for span in spans])

    def _expect(self, lists: Lists, context: Singles, chosen: Positions) -> Doubles:
        offsets, entries = _tops(lists, chosen)
        places = self.places.apply(_places(lists, chosen, offsets, entries))
        own = np.hstack([self.features.apply(lists.features_of(entries)), places])
        odds = _log_odds(own, context[chosen], offsets, self.weights) * _widening(self.luck)
        noise = self.noise[:, place_in_row(offsets)]
        reached = np.zeros(noise.shape, np.uint8)
        for level in np.minimum.accumulate(odds, axis=1).T:
            reached += noise < level
        drawn = offsets_of(np.tile(np.diff(offsets), len(noise)))
        values = self.aim.of_grades(np.r_[0, self.levels][reached.ravel()], drawn)
        return np.asarray(values.reshape(len(noise), len(chosen), -1).mean(axis=0))

    def verify(self) -> None:
        require(isinstance(self.aim, Aim) and isinstance(self.features, Scale), "a part is missing")
        require_scale(self.places, _PLACE_COLUMNS)
        require_finite("the grade levels", self.levels, np.float64, None)
        require_finite("the grade model", self.weights, np.float64, None, len(self.levels))
        require_finite("the grade noise", self.noise, np.float32, None, _DEEPEST)


def _tops(lists: Lists, chosen: Positions) -> tuple[Offsets, Positions]:
    offsets, entries = take_rows(lists.offsets, chosen)
    return (
        offsets_of(np.minimum(np.diff(offsets), _DEEPEST)),
        entries[place_in_row(offsets) < _DEEPEST],
    )


def _places(lists: Lists, chosen: Positions, offsets: Offsets, entries: Positions) -> Doubles:
    """Say where each entry stands in its list, by score and by rank."""
    score, place, row = lists.score[entries], place_in_row(offsets), row_of_each(offsets)
    mean, top = np.add.reduceat(score, offsets[:-1]) / np.diff(offsets), score[offsets[:-1]]
    depth = place / lists.lengths[chosen][row]
    return np.column_stack([score, score - mean[row], score - top[row], np.log1p(place), depth])


def _levels(grade: Doubles) -> Doubles:
    positive = grade[grade > 0] if grade.any() else np.ones(1)
    if len(distinct := np.unique(positive)) <= _MOST_LEVELS:
        return distinct
    middles = (np.arange(_MOST_LEVELS) + 0.5) / _MOST_LEVELS
    return np.unique(np.quantile(positive, middles, method="lower"))


def _log_odds(own: Array, context: Array, offsets: Offsets, weights: Doubles) -> Doubles:
    shared = context @ weights[own.shape[1] : -1] + weights[-1]
    return np.asarray(own @ weights[: own.shape[1]] + np.repeat(shared, np.diff(offsets), axis=0))


def _fit_logistic(own: Array, context: Array, offsets: Offsets, reached: Array) -> Doubles:
    from scipy.optimize import minimize
    from scipy.special import expit

    own, context, lengths = own.astype(np.float64), context.astype(np.float64), np.diff(offsets)
    # A long list is not worth many short ones, since its grades are not independent.
    worth = np.repeat(np.minimum(1, 10 / lengths), lengths)[:, None]
    penalty = np.r_[np.full(own.shape[1] + context.shape[1], 300.0), 0.01][:, None]
    shape = len(penalty), reached.shape[1]

    def cost(flat: Doubles) -> tuple[float, Doubles]:
        weights = flat.reshape(shape)
        odds = _log_odds(own, context, offsets, weights)
        loss = (worth * (np.logaddexp(0, odds) - reached * odds)).sum()
        slope = worth * (expit(odds) - reached)
        summed = np.add.reduceat(slope, offsets[:-1])
        gradient = np.vstack([own.T @ slope, context.T @ summed, summed.sum(axis=0)])
        return loss + (penalty * weights**2).sum() / 2, (gradient + penalty * weights).ravel()

    start = np.zeros(shape).ravel()
    found = minimize(cost, start, jac=True, method="L-BFGS-B", options={"maxiter": 50})
    return np.asarray(found.x.reshape(shape))


def _widening(luck: float) -> float:
    """Noise pulls chances towards a half. This undoes that (Zeger, Liang and Albert 1988)."""
    return float(np.sqrt(1 + 0.346 * luck**2))


def _likelihood(odds: Doubles, relevant: Array, offsets: Offsets, luck: float) -> float:
    """The log likelihood of the lists, with the shared term integrated out by quadrature."""
    nodes, shares = np.polynomial.hermite_e.hermegauss(15)
    shifted = odds[:, None] * _widening(luck) + luck * nodes
    each = np.add.reduceat(relevant[:, None] * shifted - np.logaddexp(0, shifted), offsets[:-1])
    return float(np.logaddexp.reduce(each + np.log(shares), axis=1).sum())


def _noise(draws: int, luck: float, rng: np.random.Generator) -> Singles:
    """Logistic noise for each place, less the list's normal term, both as Latin hypercubes."""
    from scipy.special import logit, ndtri

    even = (np.arange(draws) + 0.5) / draws
    own = rng.permuted(np.tile(logit(even), (_DEEPEST, 1)), axis=1).T
    return np.ascontiguousarray(own - luck * ndtri(even)[:, None], np.float32)
