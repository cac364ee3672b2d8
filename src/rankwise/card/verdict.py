"""From each held-out list's value to a card, and from their scores to chances."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from rankwise.core.ragged import place_in_row
from rankwise.core.types import Array, Codes, Doubles
from rankwise.data.search.documents import Documents
from rankwise.measures.significance import mean_by_user
from rankwise.model.card import ReportCard
from rankwise.pipeline.pipeline import pipeline_of
from rankwise.rankers.calibration import Calibration

_BINS, _TOP = 5, 10


class HeldOut(NamedTuple):
    """Some queries, with the scores of a copy of the ranker that never saw them."""

    documents: Documents
    score: Doubles


class Verdict(NamedTuple):
    """A card, and the name of the best baseline if that beat the model."""

    card: ReportCard
    lost_to: str | None
    held: Sequence[HeldOut] = ()  # for a search model

    def calibrate(self, fitted: Any) -> ReportCard:
        """Give a search model its chances, and return the card with how well they hold.

        A copy may have more trees or less regularisation, so its scores are first given the mean
        and the spread that the model's own have on the same rows.
        """
        parts = []
        for documents, score in self.held:
            if len(score) and score.std() > 0:
                own = pipeline_of(fitted).stage.scorer.score(documents)
                moved = own.mean() + own.std() * (score - score.mean()) / score.std()
                top = np.zeros(len(score), np.bool_)
                top[documents.order_by(score, "hash")] = place_in_row(documents.offsets) < _TOP
                parts.append((moved, *_outcomes(documents), top))
        if not parts:
            return self.card
        score, hits, trials, top = map(np.concatenate, zip(*parts, strict=True))
        line = Calibration.fit(score, hits, trials)
        if line is None:
            return self.card
        fitted.calibrate(line)
        top &= trials > 0
        fifths = reliability(line.chances(score[top]), hits[top], trials[top])
        return replace(self.card, reliability=fifths)


def verdict_on(
    model: tuple[str, Doubles],
    baselines: Mapping[str, Doubles],
    owner: Codes,
    measure: str,
    judged_on: str,
    widening: float = 1.0,
) -> Verdict:
    """Compare the lists in pairs. Those of one `owner`, a user or a query, count as one.

    With values x for the model and b for a baseline, the gain is g = x̄/b̄ − 1. By the delta method
    its error is that of the mean of x − (1 + g)·b, over b̄, which is then times the `widening`.
    """
    name, own = model
    rows: list[list[Any]] = [[name, float(own.mean())]]
    for other, values in sorted(baselines.items(), key=lambda pair: -pair[1].mean()):
        rows.append([other, base := float(values.mean())])
        if base > 0:
            gain = float(own.mean()) / base - 1
            error = mean_by_user(own - (1 + gain) * values, owner)
            reach = widening * (error.high - error.low) / 2 / base
            rows[-1] += [gain] if np.isnan(reach) else [gain, max(gain - reach, -1.0), gain + reach]
    lost = len(rows) > 1 and rows[1][1] > rows[0][1]
    return Verdict(ReportCard(measure, judged_on, rows), rows[1][0] if lost else None)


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
