"""Ridge regression with a linear plus a Gaussian kernel."""

from dataclasses import dataclass

import numpy as np

from rankwise.core.stored import Stored, require_finite
from rankwise.core.threads import even_spans
from rankwise.core.types import Doubles, Singles

_MOST_LANDMARKS = 1024
_PENALTIES = np.geomspace(1e-2, 1e4, 37)


@dataclass(frozen=True, eq=False)
class KernelRidge(Stored, kind="forecast-kernel-ridge"):
    """f(x) = intercept + Σ k(x, landmark)·coefficient, where k = x·z + curvature·exp(−‖x − z‖²/2).

    Up to 1,024 rows, every row is a landmark and the fit is exact. Beyond, a sample of them spans
    the function, and all rows fit it. Each target's penalty maximises its marginal likelihood.
    """

    landmarks: Singles
    curvature: float
    coefficients: Doubles
    intercept: Doubles

    @staticmethod
    def fit(rows: Singles, target: Doubles, curvature: float, seed: int) -> "KernelRidge":
        landmarks = rows[np.random.default_rng(seed).permutation(len(rows))[:_MOST_LANDMARKS]]
        sizes, axes = np.linalg.eigh(_kernel(landmarks, landmarks, curvature))
        kept = sizes > 1e-5 * max(sizes[-1], 1)
        whitening = axes[:, kept] / np.sqrt(sizes[kept])
        design = _kernel(rows, landmarks, curvature) @ whitening
        center, mean = design.mean(axis=0), target.mean(axis=0)
        design -= center
        sizes, axes = np.linalg.eigh(design.T @ design)
        moments = axes.T @ (design.T @ (target - mean))

        damped = np.maximum(sizes, 0) + _PENALTIES[:, None]
        unexplained = ((target - mean) ** 2).sum(axis=0) - (1 / damped) @ moments**2
        complexity = np.log(damped / _PENALTIES[:, None]).sum(axis=1, keepdims=True)
        surprise = (len(rows) - 1) * np.log(np.maximum(unexplained, 1e-12)) + complexity
        weights = axes @ (moments / damped[surprise.argmin(axis=0)].T)
        return KernelRidge(landmarks, curvature, whitening @ weights, mean - center @ weights)

    def predict(self, rows: Singles) -> Doubles:
        return _kernel(rows, self.landmarks, self.curvature) @ self.coefficients + self.intercept

    def verify(self) -> None:
        require_finite("the landmarks", self.landmarks, np.float32, None, None)
        require_finite("the ridge's intercept", self.intercept, np.float64, None)
        shape = len(self.landmarks), len(self.intercept)
        require_finite("the ridge's coefficients", self.coefficients, np.float64, *shape)


def _kernel(rows: Singles, landmarks: Singles, curvature: float) -> Doubles:
    kernel = np.empty((len(rows), len(landmarks)))
    far = np.einsum("ij,ij->i", landmarks, landmarks) / 2
    for start, stop in even_spans(len(rows), 1024):
        block = rows[start:stop]
        product = (block @ landmarks.T).astype(np.float64)
        near = np.einsum("ij,ij->i", block, block)[:, None] / 2
        kernel[start:stop] = product + curvature * np.exp(product - near - far)
    return kernel
