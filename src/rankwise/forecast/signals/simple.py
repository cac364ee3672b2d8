"""The simple signals: single numbers that any forecaster has to beat."""

import numpy as np

from rankwise.core.types import Doubles
from rankwise.forecast.signals.agreement import AGREEMENT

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


def simple_signals(names: list[str], signals: Doubles) -> dict[str, str]:
    """Return the name of the signal that stands for each label that these lists have.

    That is the published form where it is defined for nine lists in ten, and else the shifted.

    Args:
        names: The names of the columns of `signals`.
        signals: [lists, names].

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
