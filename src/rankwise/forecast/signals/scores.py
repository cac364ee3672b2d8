"""What a list's scores say about it, and the simple signals that any forecaster has to beat."""

import numpy as np

from rankwise.core.jit import kernel
from rankwise.core.types import Doubles, Offsets, for_kernel
from rankwise.forecast.signals.agreement import AGREEMENT

SCORE_SIGNALS = [
    "top score",
    "shifted NQC",
    "shifted WIG",
    "shifted SMV",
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
    "spread of the top 100 scores",
    "NQC",
    "WIG",
    "SMV",
]

_TOP = 10
# The depths at which these predictors are usually reported.
_NQC_DEPTH = 100
_WIG_DEPTH = 5

SOURCE_AGREEMENT = "agreement between the sources"
LIKES = "log number of likes"

# Each label's forms, in order of preference.
_FORMS = {
    "top-score": ["top score"],
    "nqc": ["NQC", "shifted NQC"],
    "wig": ["WIG", "shifted WIG"],
    "smv": ["SMV", "shifted SMV"],
    "sigma-max": ["sigma-max"],
    "spread": ["spread of the top 100 scores"],
    "agreement": [AGREEMENT, SOURCE_AGREEMENT],
    "likes": [LIKES],
}
_MOST_UNDEFINED = 0.1


def score_signals(score: Doubles, offsets: Offsets) -> Doubles:
    """Describe each list by statistics of its scores.

    The published predictors read raw scores s. The whole list's mean c stands in for the score of
    the collection, which a run does not hold. With μ and σ over the top 100:

        NQC = σ / |c|                                (Shtok, Kurland and Carmel 2009)
        WIG = mean of the top 5 − c                  (Zhou and Croft 2007)
        SMV = mean(|s| · |ln(s / μ)|) / |c|          (Tao and Wu 2014)

    NQC and SMV are NaN for a list with scores on both sides of 0. Learned scores often are, and
    their offset is arbitrary, so the "shifted" forms first make the list's lowest score 0, and read
    the top 10. Sigma-max is the largest σ of any prefix of the top 10.

    Args:
        score: [entries], in list order.
        offsets: [lists + 1]. No list is empty.

    Returns:
        [lists, SCORE_SIGNALS]

    >>> signals = score_signals(np.array([3.0, 1.0]), np.array([0, 2]))
    >>> float(signals[0, SCORE_SIGNALS.index("NQC")])
    0.5
    """
    signals = np.empty((len(offsets) - 1, len(SCORE_SIGNALS)))
    _describe(for_kernel(score, np.float64), for_kernel(offsets, np.int64), signals)
    return signals


@kernel
def _describe(score: Doubles, offsets: Offsets, signals: Doubles) -> None:
    for row in range(len(signals)):
        raw, out = score[offsets[row] : offsets[row + 1]], signals[row]
        lowest = highest = raw[0]
        for value in raw:
            lowest, highest = min(lowest, value), max(highest, value)
        whole = _mean(raw, lowest)
        top, deep = raw[:_TOP], raw[:_NQC_DEPTH]
        per_whole = 1 / whole if whole > 0 else 0.0
        sigma_max = 0.0
        for stop in range(2, len(top) + 1):
            sigma_max = max(sigma_max, _spread(top[:stop]))
        collection = abs(whole + lowest)
        one_sign = (lowest >= 0 or highest <= 0) and collection > 0

        out[0] = raw[0]
        out[1] = _spread(top) * per_whole
        out[2] = _mean(top, lowest) - whole
        out[3] = _magnitude(top, lowest) * per_whole
        out[4] = sigma_max
        out[5] = _mean(raw[:3], 0.0)
        out[6] = _mean(raw[:5], 0.0)
        out[7] = _mean(top, 0.0)
        out[8] = _spread(top)
        out[9] = raw[0] - raw[min(1, len(raw) - 1)]
        out[10] = whole + lowest
        out[11] = _spread(raw)
        out[12] = lowest
        out[13] = np.log(len(raw))
        out[14] = _spread(deep)
        out[15] = _spread(deep) / collection if one_sign else np.nan
        out[16] = _mean(raw[:_WIG_DEPTH], lowest) - whole
        out[17] = _magnitude(deep, 0.0) / collection if one_sign else np.nan


@kernel
def _mean(values: Doubles, origin: float) -> float:
    total = 0.0
    for value in values:
        total += value - origin
    return total / len(values)


@kernel
def _spread(values: Doubles) -> float:
    mean, total = _mean(values, values[0]), 0.0
    for value in values:
        total += (value - values[0] - mean) ** 2
    return float(np.sqrt(total / len(values)))


@kernel
def _magnitude(values: Doubles, origin: float) -> float:
    """mean(|s| · |ln(s / μ)|), where s is measured from `origin`."""
    mean, total = _mean(values, origin), 0.0
    for value in values:
        if mean != 0 and (value - origin) / mean > 0:
            total += abs((value - origin) * np.log((value - origin) / mean))
    return total / len(values)


def simple_signals(names: list[str], signals: Doubles) -> dict[str, str]:
    """Return the name of the signal that stands for each label that these lists have.

    That is the published form where it is defined for nine lists in ten, and else the shifted.

    >>> simple_signals(["NQC", "shifted NQC"], np.array([[np.nan, 0.4]]))
    {'nqc': 'shifted NQC'}
    """
    undefined = dict(zip(names, np.isnan(signals).mean(axis=0), strict=True))
    chosen = {}
    for label, forms in _FORMS.items():
        present = [form for form in forms if form in names]
        defined = [form for form in present if undefined[form] <= _MOST_UNDEFINED]
        if present:
            chosen[label] = (defined or present)[0]
    return chosen
