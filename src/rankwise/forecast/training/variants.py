"""The lists that a request may ask for instead: shorter ones, and at another diversity strength."""

from dataclasses import replace

import numpy as np

from rankwise.core.types import Doubles
from rankwise.diversity.adjusting import adjustable
from rankwise.forecast.lists import JudgedLists, RankedLists
from rankwise.forecast.target import TargetMeasures
from rankwise.forecast.training.users import Round
from rankwise.pipeline.pipeline import Pipeline
from rankwise.pipeline.users import UserStage

STRENGTH = "root of the diversity strength"

_BATCHES = 24  # of users who share a length and a strength, in each band over all the rounds


def strengths_of(pipeline: Pipeline[UserStage]) -> list[float]:
    """Return a model's own strength and the highest that is learned, or nothing if it has none."""
    items, diversity = pipeline.stage.items, adjustable(pipeline).diversity
    if items is None or diversity is None or not items.tagged.any():
        return []
    return [diversity.strength, diversity.most]


def with_strength_signal(lists: RankedLists, strength: float) -> RankedLists:
    """Add the strength that made these lists. Most of its effect comes early, hence the root."""
    column: Doubles = np.full((len(lists), 1), np.sqrt(strength))
    signals = np.concatenate([lists.signals, column], axis=1)
    return replace(lists, signals=signals, signal_names=[*lists.signal_names, STRENGTH])


def varied_lists(
    source: Round,
    measures: TargetMeasures,
    bands: list[range],
    strengths: list[float],
    wanted: list[int],
    rng: np.random.Generator,
) -> list[JudgedLists]:
    """Judge lists of each band of lengths, a third at the model's own strength.

    Args:
        source: The round whose users are listed.
        measures: What judges the lists.
        bands: The bands of lengths.
        strengths: What `strengths_of` gave for the model that will be served.
        wanted: For each band, the most lists to make in all the rounds.
        rng: Draws the users, lengths and strengths.
    """
    own_pipeline, found = adjustable(source.model.pipeline_), []
    for band, count in zip(bands, wanted, strict=True):
        users = rng.permutation(len(source.group))[: int(np.ceil(count * source.share))]
        batches = min(int(np.ceil(_BATCHES * source.share)), len(users))
        parts = []
        for rows in np.array_split(users, batches):
            n, strength, pipeline = int(rng.integers(band.start, band.stop)), 0.0, None
            if strengths:
                own, most = strengths
                strength = own if rng.random() < 1 / 3 else most * max(rng.uniform(-0.1, 1), 0) ** 2
                pipeline = own_pipeline.at_strength(strength)
            judged = source.judged(measures, n, np.sort(rows), pipeline)
            parts.append(replace(judged, lists=with_strength_signal(judged.lists, strength)))
        found.append(JudgedLists.concat(parts))
    return found
