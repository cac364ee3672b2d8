"""What a list's scores say about it, before anyone has judged it."""

import numpy as np

from rankwise.core.ragged import row_of_each
from rankwise.core.types import Array, Doubles, Offsets

TOP = 10
PREDICTORS = ["top-score", "nqc", "wig", "smv", "sigma-max"]
SCORE_SIGNALS = [
    "top score",
    "NQC",
    "WIG",
    "SMV",
    "sigma-max",
    "mean of the top 3 scores",
    "mean of the top 5 scores",
    "mean of the top 10 scores",
    "spread of the top 10 scores",
    "lead of the top score",
    "mean score",
    "spread of the scores",
    "lowest score",
    "log list length",
]


def score_signals(score: Doubles, offsets: Offsets) -> Doubles:
    """Return [lists, SCORE_SIGNALS] for lists that are not empty.

    Learned scores have an arbitrary offset, so the classic predictors use scores s shifted to
    make the list's lowest 0. With μ and σ over the top 10, and c the whole list's mean:
    NQC = σ/c, WIG = μ − c, SMV = mean(s·|ln(s/μ)|)/c, and sigma-max is the largest σ of any
    prefix of the top 10.
    """
    lengths, starts, row = np.diff(offsets), offsets[:-1], row_of_each(offsets)
    if not len(lengths):
        return np.zeros((0, len(SCORE_SIGNALS)))
    lowest = np.minimum.reduceat(score, starts)
    shifted = score - lowest[row]
    whole = np.add.reduceat(shifted, starts) / lengths
    spread = np.sqrt(np.add.reduceat((shifted - whole[row]) ** 2, starts) / lengths)

    place = np.minimum(np.arange(TOP), lengths[:, None] - 1)
    listed = np.arange(TOP) == place
    top = shifted[starts[:, None] + place]
    means = np.cumsum(top * listed, axis=1) / (place + 1)
    squares = np.cumsum((top - top[:, :1]) ** 2 * listed, axis=1) / (place + 1)
    sigmas = np.sqrt(np.maximum(squares - (means - top[:, :1]) ** 2, 0))
    mean, sigma = means[:, -1], sigmas[:, -1]
    ratio = _over(top, mean[:, None])
    magnitude = (top * np.abs(np.log(np.where(ratio > 0, ratio, 1))) * listed).sum(axis=1)
    return np.column_stack(
        [
            score[starts],
            _over(sigma, whole),
            mean - whole,
            _over(magnitude / listed.sum(axis=1), whole),
            sigmas.max(axis=1),
            means[:, [2, 4, 9]] + lowest[:, None],
            sigma,
            top[:, 0] - top[:, 1],
            whole + lowest,
            spread,
            lowest,
            np.log(lengths),
        ]
    )


def _over(above: Array, below: Array) -> Doubles:
    return np.asarray(above / np.where(below > 0, below, np.inf))
