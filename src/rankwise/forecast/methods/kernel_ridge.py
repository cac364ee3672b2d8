"""Ridge regression with a linear plus a Gaussian kernel."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from rankwise.core.stored import Stored, require_finite
from rankwise.core.types import Doubles, Singles
from rankwise.data.splits import sample_rows
from rankwise.forecast.lists import JudgedLists, RankedLists
from rankwise.forecast.methods.base import ForecastMethod, LossReport
from rankwise.forecast.signals.scale import Scale, require_scale
from rankwise.model.base import learned

_PENALTIES = np.geomspace(1e-2, 1e4, 37)
_JITTER = 1e-6  # of the trace: above what single precision can take off an eigenvalue

_FEW_LANDMARKS = 128
_CURVATURE = 4.0  # the blend's


@dataclass(frozen=True, eq=False)
class KernelRidge(Stored, kind="forecast-kernel-ridge"):
    """f(x) = intercept + Σ k(x, landmark)·coefficient, where k = x·z + curvature·exp(−‖x − z‖²/2).

    Where every row is a landmark, the fit is exact. Otherwise the landmarks span the function, and
    all rows fit it. Each target's penalty maximises its marginal likelihood.

    >>> rows = np.linspace(0, 1, 50, dtype=np.float32)[:, None]
    >>> blocks = [kernel_of(rows, rows, 1.0)]
    >>> KernelRidge.fit(rows, 1.0, blocks, 2.0 * rows).predict(rows[-1:]).round(1).tolist()
    [[2.0]]
    """

    landmarks: Singles
    curvature: float
    coefficients: Doubles
    intercept: Doubles

    @staticmethod
    def fit(
        landmarks: Singles, curvature: float, blocks: Iterable[Doubles], target: Doubles
    ) -> "KernelRidge":
        """Fit from one pass over the rows, so that memory does not grow with them.

        Args:
            landmarks: [landmarks, columns], a sample of the rows.
            curvature: The weight of the Gaussian kernel.
            blocks: `kernel_of` the rows, a block of them at a time.
            target: [rows, targets].
        """
        from scipy.linalg import eigh

        own = kernel_of(landmarks, landmarks, curvature)
        count, mean = len(target), target.mean(axis=0)
        gram, moments, center = _sums(blocks, own.mean(axis=0), target - mean)
        own[np.diag_indices(len(own))] += _JITTER * max(own.trace(), 1)
        sizes, axes = eigh(gram.T, own.T, overwrite_a=True, overwrite_b=True, check_finite=False)
        moments = axes.T @ moments

        damped = np.maximum(sizes, 0) + _PENALTIES[:, None]
        unexplained = ((target - mean) ** 2).sum(axis=0) - (1 / damped) @ moments**2
        complexity = np.log(damped / _PENALTIES[:, None]).sum(axis=1, keepdims=True)
        surprise = (count - 1) * np.log(np.maximum(unexplained, 1e-12)) + complexity
        coefficients = axes @ (moments / damped[surprise.argmin(axis=0)].T)
        return KernelRidge(landmarks, curvature, coefficients, mean - center @ coefficients)

    @cached_property
    def _half_squares(self) -> Singles:
        return _half_squares(self.landmarks)

    def predict(self, rows: Singles) -> Doubles:
        """Return [rows, targets]."""
        kernel = kernel_of(rows, self.landmarks, self.curvature, self._half_squares)
        return kernel @ self.coefficients + self.intercept

    def verify(self) -> None:
        require_finite("the landmarks", self.landmarks, np.float32, None, None)
        require_finite("the ridge's intercept", self.intercept, np.float64, None)
        shape = len(self.landmarks), len(self.intercept)
        require_finite("the ridge's coefficients", self.coefficients, np.float64, *shape)


def kernel_of(
    rows: Singles, landmarks: Singles, curvature: float, half_squares: Singles | None = None
) -> Doubles:
    """Return k(row, landmark), as [rows, landmarks]. `half_squares` are the landmarks' ‖z‖²/2."""
    product = rows @ landmarks.T
    gaussian = product - (_half_squares(landmarks) if half_squares is None else half_squares)
    gaussian -= _half_squares(rows)[:, None]
    np.exp(gaussian, out=gaussian)
    gaussian *= curvature
    return np.asarray(np.add(product, gaussian, dtype=np.float64))


def _half_squares(rows: Singles) -> Singles:
    return np.asarray(np.einsum("ij,ij->i", rows, rows) / 2)


def _sums(
    blocks: Iterable[Doubles], origin: Doubles, target: Doubles
) -> tuple[Doubles, Doubles, Doubles]:
    """Return KᵀK and Kᵀ·target about K's mean, and that mean. A near `origin` saves digits."""
    gram, moments = np.zeros((len(origin), len(origin))), np.zeros((len(origin), target.shape[1]))
    total, start = np.zeros(len(origin)), 0
    for block in blocks:
        block -= origin
        gram += block.T @ block
        moments += block.T @ target[start : start + len(block)]
        total += block.sum(axis=0)
        start += len(block)
    gram -= np.outer(total, total / start)
    return gram, moments, origin + total / start


class SmallRidge(ForecastMethod, kind="forecast-small-ridge"):
    """A quick method for when many predictors are needed: this ridge on the signals alone."""

    scale_: Scale = learned()
    ridge_: KernelRidge = learned()

    def _fit(self, examples: JudgedLists, report: LossReport) -> None:
        self.scale_ = Scale.of(examples.lists.signals)
        rows = self._rows(examples.lists)
        landmarks = rows[sample_rows(np.arange(len(rows)), _FEW_LANDMARKS, self.seed)]
        blocks = [kernel_of(rows, landmarks, _CURVATURE)]
        self.ridge_ = KernelRidge.fit(landmarks, _CURVATURE, blocks, examples.target)

    def _predict(self, lists: RankedLists) -> Doubles:
        return self.ridge_.predict(self._rows(lists))

    def _rows(self, lists: RankedLists) -> Singles:
        return self.scale_.apply(lists.signals) * np.float32(len(self.scale_) ** -0.5)

    @property
    def outputs(self) -> int:
        return len(self.ridge_.intercept)

    def verify(self) -> None:
        require_scale(self.scale_, self.ridge_.landmarks.shape[1])
