"""Forecasts for a search model's lists when fewer documents are sent than a measure reads.

The scores of all the documents are at hand, so the whole list is forecast as usual. A predictor
for each band of lengths then learns how much of that is left, with intervals of its own.
"""

from dataclasses import replace

import numpy as np

from rankwise.core.ragged import place_in_row
from rankwise.core.types import Array, Doubles
from rankwise.data.ids import Ids
from rankwise.data.judgments import Judgments
from rankwise.data.run import Run
from rankwise.data.splits import sample_rows
from rankwise.forecast.forecasts import Forecasts
from rankwise.forecast.lists import JudgedLists, RankedLists
from rankwise.forecast.predictors.bands import LengthBands, bands_below
from rankwise.forecast.target import TargetMeasures

_MOST_LISTS = 1000


def short_list_bands(checked: JudgedLists, forecast: Doubles, seed: int) -> LengthBands | None:
    """Learn from held-out lists, cut at random. None means that no list can lose a place.

    Args:
        checked: Lists that hold every judged document of their queries.
        forecast: [lists, measures], the held-out forecasts for the whole lists.
        seed: Fixes the cuts.
    """
    rng = np.random.default_rng(seed)
    rows = sample_rows(np.arange(len(checked)), _MOST_LISTS, seed)
    drawn = checked.take(rows)
    bands = bands_below(int(_places_read(checked.lists, checked.measures).max()))
    cuts = [rng.integers(band.start, band.stop, len(rows)) for band in bands]
    examples = [_judged_when_cut(drawn, forecast[rows], sent) for sent in cuts]
    return LengthBands.fit(bands, examples, seed) if bands else None


def _judged_when_cut(drawn: JudgedLists, forecast: Doubles, sent: Array) -> JudgedLists:
    offsets, place = drawn.lists.offsets, place_in_row(drawn.lists.offsets).astype(np.int32)
    numbered = Ids.of(np.arange(len(sent))), Ids.of(np.arange(place.max() + 1)), offsets, place
    run = Run(*numbered, -place.astype(np.float64)).keep(place < np.repeat(sent, np.diff(offsets)))
    target = drawn.measures.of_run(run, Judgments(*numbered, drawn.grade))
    lists = _described(drawn.lists, drawn.measures, forecast, sent)
    return replace(drawn, lists=lists, target=target)


def cut_short(
    whole: Forecasts,
    bands: LengthBands,
    measures: TargetMeasures,
    n: int,
    level: float,
    below: float | None,
) -> Forecasts:
    """Return the forecasts for the first n of each list. A measure that loses no place stays."""
    loses = _places_read(whole.lists, measures) > n
    if not loses.any():
        return whole
    lists = _described(whole.lists, measures, whole.forecast, np.full(len(loses), n))
    short = bands.predictor_for(n).forecasts(lists, level, below).columns()
    changed = {name: np.where(loses, short[name], own) for name, own in whole.columns().items()}
    return replace(whole, **changed)  # type: ignore[arg-type]


def _places_read(lists: RankedLists, measures: TargetMeasures) -> Array:
    cutoffs = [measure.cutoff or np.inf for measure in measures.parsed]
    return np.asarray(np.minimum(lists.lengths[:, None], cutoffs))


def _described(
    lists: RankedLists, measures: TargetMeasures, forecast: Doubles, sent: Array
) -> RankedLists:
    filled = np.log(np.minimum(sent[:, None] / _places_read(lists, measures), 1))
    names = [f"{what} {text}" for what in ("whole", "filled for") for text in measures.measures]
    signals = np.hstack([forecast, filled])
    return replace(lists.without_features(), signals=signals, signal_names=names)
