"""Calibrating a search ranker on its card's held-out queries, and checking any model's chances."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rankwise.core.ragged import place_in_row
from rankwise.core.types import Array, Doubles
from rankwise.data.search.documents import Documents
from rankwise.rankers.base import Ranker
from rankwise.rankers.calibration import Calibration

_BINS, _TOP = 5, 10


class HeldOut(NamedTuple):
    """Some queries, with the scores of a copy of the ranker that never saw them."""

    documents: Documents
    score: Doubles


def calibration_for(
    ranker: Ranker, held: Sequence[HeldOut]
) -> tuple[Calibration, list[list[float]]] | None:
    """Return the ranker's calibration, and the `reliability` of the copies' lists under it.

    A copy may have more trees or less regularisation, so its scores are first given the mean and
    the spread that the ranker's own have on the same rows.
    """
    parts = []
    for documents, score in held:
        if len(score) and score.std() > 0:
            own = ranker.score(documents)
            moved = own.mean() + own.std() * (score - score.mean()) / score.std()
            top = np.zeros(len(score), np.bool_)
            top[documents.order_by(score, "hash")] = place_in_row(documents.offsets) < _TOP
            parts.append((moved, *_outcomes(documents), top))
    if not parts:
        return None
    score, hits, trials, top = map(np.concatenate, zip(*parts, strict=True))
    line = Calibration.fit(score, hits, trials)
    if line is None:
        return None
    top &= trials > 0
    return line, reliability(line.chances(score[top]), hits[top], trials[top])


def _outcomes(documents: Documents) -> tuple[Array, Array]:
    """Return each row's hits and trials: its clicks and looks, or whether it is relevant."""
    if documents.clicks is not None:
        return documents.clicks.value, documents.clicks.exposure
    return documents.grades() > 0, np.ones(len(documents.item))


def reliability(chance: Doubles, hits: Array, trials: Array) -> list[list[float]]:
    """Return the mean chance and the real rate in each fifth of the entries, the lowest first.

    >>> reliability(np.arange(10) / 10, np.arange(10) > 6, np.ones(10))[-1]
    [0.85, 1.0]
    """
    fifths = np.array_split(np.argsort(chance, kind="stable"), _BINS)
    return [
        [round(float(part[at].sum() / trials[at].sum()), 6) for part in (chance * trials, hits)]
        for at in fifths
        if len(at)
    ]
