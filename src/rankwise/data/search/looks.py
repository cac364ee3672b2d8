"""The chance of a look at each place, from documents that were shown in several places.

In the position-based model, document d at place k is clicked with chance θₖ·r_d. Given how often
d was clicked in all, its clicks fall on its places in proportion to n_dk·θₖ, whatever r_d is.
Maximising that conditional likelihood needs no r_d, so it stays unbiased when most documents
are shown only a few times.
"""

from dataclasses import dataclass

import numpy as np
import polars as pl

from rankwise.core.threads import serial_blas
from rankwise.core.types import Array, Codes, Doubles

DEEPEST_PLACE = 500  # later places share its look, which keeps the solve small

# Priors, as standard deviations of ln θ. A bend is its departure from a straight line in ln k, and
# the log's own evidence weighs the sizes. The step decides what the log leaves wholly open.
_BENDS = [0.01, 0.03, 0.1, 0.3]
_STEP = 1.0
_MEASURED = 0.5  # a place counts as measured if the log alone gives ln θ to within this
_LEAST_LOOK = 1e-3  # so that no click is worth more than a thousand at the top
_Z95 = 1.96
_ASSUMED_ERROR = 0.2  # of an assumed power of k, so that 1/k stands for 1/k^0.6 to 1/k^1.4
DIRECTIONS = 4  # of error that are kept. A measure's weights are smooth, so few others reach it


@dataclass(frozen=True, eq=False)
class Looks:
    """The chance of a look at places 1, 2, …, as a share of that at the first if estimated.

    Attributes:
        chance: One value for each place.
        error: The standard error of each one's logarithm. NaN where the log cannot tell the
            place's effect from relevance, so that its chance is assumed or was given.
        directions: [places, DIRECTIONS] independent ways in which the logarithms may be wrong,
            each the size of one standard error. None where the chances were given.
    """

    chance: Doubles
    error: Doubles
    directions: Doubles | None = None

    def at(self, position: Array) -> Doubles:
        """Return the chance at each position, counted from 1. Past the last, it is the last's.

        >>> Looks(np.array([1.0, 0.4]), np.zeros(2)).at(np.array([2, 1, 9])).tolist()
        [0.4, 1.0, 0.4]
        """
        return np.asarray(self.chance[np.minimum(position, len(self.chance)) - 1])

    def to_frame(self) -> pl.DataFrame:
        """Return the columns position and look, and the 95% interval from low to high."""
        margin = np.exp(_Z95 * self.error)
        columns = {
            "position": np.arange(1, len(self.chance) + 1),
            "look": self.chance,
            "low": self.chance / margin,
            "high": self.chance * margin,
        }
        return pl.DataFrame(columns).fill_nan(None)


def estimate_looks(pair: Codes, position: Codes, shown: Doubles, clicks: Doubles) -> Looks:
    """Estimate the looks from counts, with one entry for each document at each of its places.

    Args:
        pair: The code of the query and document.
        position: The place, from 1.
        shown: How often the document was shown there.
        clicks: How often it was clicked there.

    >>> pair, position = np.array([0, 0, 1, 1]), np.array([1, 2, 1, 2])
    >>> clicks = np.array([800.0, 200.0, 400.0, 100.0])
    >>> estimate_looks(pair, position, np.full(4, 1000.0), clicks).chance.round(2).tolist()
    [1.0, 0.25]
    """
    place = np.minimum(position, DEEPEST_PLACE) - 1
    places = int(place.max()) + 1
    assumed = _assumed(np.bincount(place, shown), np.bincount(place, clicks))
    moved = (np.bincount(pair, shown > 0) > 1) & (np.bincount(pair, clicks) > 0)
    kept = moved[pair]
    if places == 1 or not kept.any():
        directions = np.zeros((places, DIRECTIONS))
        directions[:, 0] = _ASSUMED_ERROR * np.log(np.arange(1, places + 1))
        return Looks(np.exp(assumed), np.full(places, np.nan), directions)
    likelihood = _Likelihood(pair[kept], place[kept], shown[kept], clicks[kept], places)
    with serial_blas():
        log_look = _maximise(likelihood, assumed)
        gradient, information = likelihood.derivatives(log_look)
        away, covariance = _smoothed(log_look - assumed, gradient, information)
        chance = np.maximum(np.exp(assumed + away), _LEAST_LOOK)
        directions = _main_directions(covariance, chance * np.bincount(place, shown))
        error = _standard_errors(information, first=int(place.min()))
    return Looks(chance, error, directions)


def given_looks(position: Codes, shown: Doubles, exposure: Doubles) -> Looks:
    """Return the mean at each place of the propensities that came with a log.

    >>> given_looks(np.array([1, 3]), np.array([10.0, 10.0]), np.array([9.0, 3.0])).chance.tolist()
    [0.9, 0.6, 0.3]
    """
    count, total = np.bincount(position, shown), np.bincount(position, exposure)
    used = np.flatnonzero(count)
    chance = np.interp(np.arange(1, len(count)), used, total[used] / count[used])
    return Looks(chance.round(12), np.full(len(chance), np.nan))


def _assumed(shown: Array, clicks: Array) -> Doubles:
    """Return ln θ for places that the log cannot measure: k^−η, with η from 0 to 1.

    The fall in click rate is position's doing and relevance's together, so it bounds η. Beyond
    1/k, the usual curve of studies that shuffled their lists, the rest is put down to relevance.
    """
    log_place = np.log(np.arange(1, len(shown) + 1))
    clicked = clicks > 0
    if clicked.sum() < 2:
        return -log_place
    log_rate = np.log(clicks[clicked] / shown[clicked])
    slope = np.polyfit(log_place[clicked], log_rate, 1, w=np.sqrt(clicks[clicked]))[0]
    return np.asarray(np.clip(slope, -1, 0) * log_place)


class _Likelihood:
    """Σ c_dk·ln θₖ − Σ_d c_d·ln Σₖ n_dk·θₖ, as a function of ln θ."""

    def __init__(
        self, pair: Codes, place: Array, shown: Doubles, clicks: Doubles, places: int
    ) -> None:
        from scipy.sparse import csr_array

        row = np.unique(pair, return_inverse=True)[1]
        self.shown = csr_array((shown, (row, place)), shape=(row.max() + 1, places))
        self.of_pair = np.bincount(row, clicks)
        self.of_place = np.bincount(place, clicks, places)

    def value(self, log_look: Doubles) -> float:
        exposure = self.shown @ np.exp(log_look)
        return float(self.of_place @ log_look - self.of_pair @ np.log(exposure))

    def derivatives(self, log_look: Doubles) -> tuple[Doubles, Doubles]:
        """Return the gradient, and the information, which is the Hessian negated."""
        look = np.exp(log_look)
        exposure = self.shown @ look
        expected = look * (self.shown.T @ (self.of_pair / exposure))
        weighted = self.shown.multiply((self.of_pair / exposure**2)[:, None])
        together = (self.shown.T @ weighted).toarray() * np.outer(look, look)
        return self.of_place - expected, np.diag(expected) - together


def _prior(places: int, bend: float) -> Doubles:
    """Return the precision of ln θ around the assumed curve."""
    gaps = np.diff(np.log(np.arange(1, places + 1)))[:, None]
    steps = np.diff(np.eye(places), axis=0)
    bends = np.diff(steps / gaps, axis=0) * gaps[1:]
    return np.asarray(steps.T @ steps / _STEP**2 + bends.T @ bends / bend**2)


def _maximise(likelihood: _Likelihood, assumed: Doubles) -> Doubles:
    """Return ln θ under the loosest prior, by Newton steps with ln θ₁ held at 0."""
    prior = _prior(len(assumed), max(_BENDS))

    def posterior(log_look: Doubles) -> float:
        away = log_look - assumed
        return likelihood.value(log_look) - float(away @ prior @ away) / 2

    log_look = assumed
    for _ in range(50):
        gradient, information = likelihood.derivatives(log_look)
        gradient -= prior @ (log_look - assumed)
        step = np.r_[0, np.linalg.solve((information + prior)[1:, 1:], gradient[1:])]
        step /= max(1, np.abs(step).max())
        before = posterior(log_look)
        while posterior(log_look + step) < before and np.abs(step).max() > 1e-7:
            step /= 2
        log_look = log_look + step
        if np.abs(step).max() < 1e-6:
            break
    return log_look


def _smoothed(away: Doubles, gradient: Doubles, information: Doubles) -> tuple[Doubles, Doubles]:
    """Average the estimates under each prior by their evidence, with the likelihood a Gaussian.

    Places then share their clicks where the curve is smooth, and a real step stays a step.
    The average is returned with its covariance.
    """
    pull = (gradient + information @ away)[1:]
    estimates, covariances, evidence = [], [], []
    for bend in _BENDS:
        prior = _prior(len(away), bend)[1:, 1:]
        precision = information[1:, 1:] + prior
        estimates.append(np.linalg.solve(precision, pull))
        covariances.append(np.linalg.inv(precision))
        narrowing = np.linalg.slogdet(precision)[1] - np.linalg.slogdet(prior)[1]
        evidence.append((pull @ estimates[-1] - narrowing) / 2)
    weights = np.exp(np.array(evidence) - max(evidence))
    weights /= weights.sum()
    mean = weights @ np.array(estimates)
    apart = np.array(estimates) - mean
    covariance = np.tensordot(weights, covariances, 1) + (weights * apart.T) @ apart
    return np.append(0.0, mean), np.pad(covariance, (1, 0))


def _main_directions(covariance: Doubles, exposure: Doubles) -> Doubles:
    """Return the principal components of the error in ln θ, with places weighed by their looks.

    An error that all places share changes no comparison, so it is taken out first.
    """
    share = exposure / exposure.sum()
    centring = np.eye(len(share)) - share
    weighted = centring @ covariance @ centring.T * np.sqrt(share)
    sizes, vectors = np.linalg.eigh(np.sqrt(share)[:, None] * weighted)
    directions = weighted @ vectors / np.sqrt(np.maximum(sizes, 1e-12))
    return np.pad(directions, ((0, 0), (DIRECTIONS, 0)))[:, -DIRECTIONS:]


def _standard_errors(information: Doubles, first: int) -> Doubles:
    """Return the errors that the log alone gives, against the first place that it shows."""
    others = np.arange(len(information)) != first
    # The ridge gives a place that no moved document links to the first a huge error.
    inner = information[np.ix_(others, others)] + 1e-6 * np.eye(others.sum())
    error = np.zeros(len(information))
    error[others] = np.sqrt(np.abs(np.diag(np.linalg.inv(inner))))
    return np.where(error <= _MEASURED, error, np.nan)
