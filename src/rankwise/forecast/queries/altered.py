"""Learning what rules, diversity or a short list leave of a search query's score.

Nobody knows at training which rules will come. So held-out lists are filtered, reordered and cut
at random, and judged again.
"""

import math
from collections.abc import Sequence

import numpy as np

from rankwise.core.ragged import place_in_row, row_of_each
from rankwise.core.types import Array, Doubles
from rankwise.data.run import Run
from rankwise.data.splits import sample_rows
from rankwise.forecast.lists import FEWEST_QUERIES, JudgedLists
from rankwise.forecast.predictors.bands import LengthBands, bands_below
from rankwise.forecast.queries.served import Rescaled, places_read, served_signals
from rankwise.forecast.queries.subject import QuerySubject
from rankwise.forecast.training import ListFold

_LISTS = 1000  # for each band of lengths
_MOST_DRAWS = 4  # of each query, where they are fewer


def altered_list_bands(
    subject: QuerySubject,
    folds: Sequence[ListFold],
    checked: JudgedLists,
    forecast: Doubles,
    seed: int,
) -> LengthBands | None:
    """Fit a predictor for each band of lengths that enough altered lists have.

    Args:
        subject: Describes an altered list.
        folds: The candidates and their truth.
        checked, forecast: Some of the folds' usual lists, and held-out forecasts for them.
        seed: Fixes the alterations.
    """
    whole = int(places_read(checked.lists.lengths, subject.measures).max())
    bands = [*bands_below(whole), range(whole, whole + 1)]
    groups, first = np.unique(checked.group, return_index=True)
    wanted = groups[sample_rows(np.arange(len(groups)), _LISTS, seed)]
    draws = bands * min(math.ceil(_LISTS / len(wanted)), _MOST_DRAWS)
    rng = np.random.default_rng(seed)
    measures, parts, lengths = subject.measures, [], []
    for fold in folds:
        rows = np.flatnonzero(np.isin(fold.group, wanted))
        if not len(rows):
            continue
        candidates, group = fold.candidates.take(rows), fold.group[rows]
        said = forecast[first[np.searchsorted(groups, group)]]
        runs = candidates.best(candidates.longest), subject.usual_lists(fold.pipeline, candidates)
        for band in draws:
            served = _altered(runs[0], rng.integers(band.start, band.stop, len(rows)), rng)
            lists, changed = served_signals(subject.relevance, measures, *runs, served, said)
            target = measures.of_run(served, fold.truth)
            kept = changed.any(axis=1) & (served.lengths > 0)
            parts.append(
                JudgedLists(lists, np.zeros(len(rows)), target, group, measures).take(kept)
            )
            lengths.append(served.lengths[kept])

    examples = JudgedLists.concat(parts)
    starts = [band.start for band in bands]
    band_of = np.searchsorted(starts, np.concatenate(lengths), side="right") - 1
    by_band = {start: examples.take(band_of == at) for at, start in enumerate(starts)}
    enough = {k: v for k, v in by_band.items() if len(np.unique(v.group)) >= FEWEST_QUERIES}
    return LengthBands.fit(Rescaled(seed=seed), enough) if enough else None


def _altered(run: Run, lengths: Array, rng: np.random.Generator) -> Run:
    """Filter half of the lists and shuffle half, each mildly or much, and cut them all."""
    row, place = row_of_each(run.offsets), place_in_row(run.offsets)
    kept_share = np.where(rng.random(len(run)) < 0.5, rng.uniform(0.1, 1, len(run)), 1)
    disorder = np.where(rng.random(len(run)) < 0.5, rng.uniform(0, 2, len(run)), 0)
    order = np.lexsort((np.log1p(place) + disorder[row] * rng.normal(size=len(row)), row))
    run = run.gather(run.offsets, order).keep(rng.random(len(row)) < kept_share[row])
    return run.keep(place_in_row(run.offsets) < np.repeat(lengths, run.lengths))
