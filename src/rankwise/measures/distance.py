"""ILD, EILD and EPD: how far a list's items lie from each other, and from the user's history.

They follow Vargas and Castells (2011). With places k from 0 and disc(k) = 1/log₂(k + 2):

    EILD = Σₖ disc(k)·rₖ·(Σₗ wₖₗdₖₗ / Σₗ wₖₗ) / Σₖ disc(k),   wₖₗ = disc(max(0, l − k − 1))·rₗ
    EPD  = Σₖ disc(k)·rₖ·(the mean distance of k to the history) / Σₖ disc(k)

r is 1, or the item's relevance. With disc = 1 and r = 1, EILD is ILD. Untagged items leave every
sum, and a list that is left with no pair gets NaN.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from rankwise.core.errors import InputError
from rankwise.core.jit import kernel
from rankwise.core.ragged import group_by_row, offsets_of
from rankwise.core.threads import map_spans, weighted_spans
from rankwise.core.types import Codes, Doubles, Mask, Offsets, Positions, for_kernel
from rankwise.data.catalogue.distances import COSINE, VECTORS, Space, space_of
from rankwise.data.catalogue.items import Items
from rankwise.data.ids import Ids, concat_ids
from rankwise.data.log.interactions import Interactions
from rankwise.data.run import Run
from rankwise.measures import pair_sums
from rankwise.measures.entries import grades_of_entries
from rankwise.measures.record import Evidence, ListMeasure, Need, choice_option, grade_option

MAX_PAIRWISE_LENGTH = 2000  # a list of this length takes about 10 ms pair by pair

_SPAN_ENTRIES = 2**15
# Past these lengths, carrying 48 decays for each coordinate is quicker than visiting each pair.
_DECAYS_PAST = {COSINE: 128, VECTORS: 1024}


def ild(
    run: Run, items: Items | Space, n: int | None = None, *, threads: int | None = None
) -> Doubles:
    """Return each list's intra-list diversity: the mean distance between two of its items.

    Args:
        run: The lists.
        items: Their tags, vectors or distances. To measure many runs that share `run.items`,
            pass `space_of(items, run.items)`.
        n: Measure only the first n items of each list.
        threads: The most threads to use.

    >>> items = Items.from_frame({"item": ["a", "b", "c"], "tags": ["jazz", "jazz", "folk"]})
    >>> run = Run.from_frame({"query": [1, 1, 1], "item": ["a", "b", "c"], "rank": [1, 2, 3]})
    >>> ild(run, items).round(3).tolist()
    [0.667]
    """
    return eild(run, items, n, discounted=False, threads=threads)


def ild_of_list(space: Space, item: Codes) -> float:
    """Return the `ild` of one list of codes, at a fraction of the cost that a run has."""
    offsets, tagged, means = np.array([0, len(item)]), space.tagged[item], np.zeros(len(item))
    if _is_cosine(space):
        own_list = offsets, item, tagged
        pair_sums.by_sums(space, *own_list, *own_list, 1, _zero_sums(space), means)
    else:
        require_pairwise_length(len(item))
        pair_sums.by_pairs(space, offsets, item, tagged, np.ones(len(item)), means)
    count = int(np.count_nonzero(tagged))
    return sum(means.tolist()) / count if count > 1 else np.nan


def eild(
    run: Run,
    items: Items | Space,
    n: int | None = None,
    *,
    discounted: bool = True,
    relevant: Mask | None = None,
    threads: int | None = None,
) -> Doubles:
    """Return each list's expected intra-list diversity, which weighs its top and neighbours most.

    Args:
        run, items, n, threads: As for `ild`.
        discounted: Whether disc is logarithmic, or else 1.
        relevant: Marks the run's entries whose r is 1. The default is all of them.

    >>> items = Items.from_frame({"item": ["a", "b", "c"], "tags": ["jazz", "jazz", "folk"]})
    >>> run = Run.from_frame({"query": [1, 1, 1], "item": ["a", "b", "c"], "rank": [1, 2, 3]})
    >>> eild(run, items).round(3).tolist()
    [0.564]
    """
    space = space_of(items, run.items) if isinstance(items, Items) else items
    lists = _Lists.of(run, space, n, discounted, relevant)
    offsets, item, _, counted, discount = lists
    means = np.zeros(len(item))

    def by_sums(rows: Offsets) -> None:
        own_list = rows, item, counted
        pair_sums.by_sums(space, *own_list, *own_list, 1, _zero_sums(space), means)

    def by_pairs(rows: Offsets) -> None:
        pair_sums.by_pairs(space, rows, item, counted, discount, means)

    def by_either(rows: Offsets) -> None:
        """Each list goes the quicker way for its own length, whatever the others' are."""
        long = np.diff(rows) > _DECAYS_PAST[space.form]
        edges = [0, *(np.flatnonzero(long[1:] != long[:-1]) + 1), len(long)]
        for start, stop in pairwise(edges):
            if long[start]:
                decays = pair_sums.discount_as_decays()
                pair_sums.by_decays(space, rows[start : stop + 1], item, counted, *decays, means)
            else:
                by_pairs(rows[start : stop + 1])

    if not _is_cosine(space):
        require_pairwise_length(len(discount))
        fill = by_pairs
    elif not discounted:
        fill = by_sums
    else:
        fill = by_either if len(discount) > _DECAYS_PAST[space.form] else by_pairs
    _in_spans(lambda start, stop: fill(offsets[start : stop + 1]), offsets, threads)
    return _discounted_means(offsets, lists.tagged, discount, means, 2)


def epd(
    run: Run,
    items: Items,
    history: Interactions,
    n: int | None = None,
    *,
    discounted: bool = True,
    relevant: Mask | None = None,
    threads: int | None = None,
) -> Doubles:
    """Return each list's expected profile distance: how far it lies from its user's past likes.

    Args:
        run, items, n, discounted, relevant, threads: As for `eild`.
        history: The users' past likes.

    >>> items = Items.from_frame({"item": ["a", "b", "c"], "tags": ["jazz", "jazz", "folk"]})
    >>> run = Run.from_frame({"query": [1, 1], "item": ["b", "c"], "rank": [1, 2]})
    >>> history = Interactions.from_frame({"user": [1], "item": ["a"]})
    >>> epd(run, items, history, discounted=False).tolist()
    [0.5]
    """
    likes = history.likes()
    # The run's items come first, so its codes hold in the joint table.
    both = Ids.of(concat_ids([run.items.text, likes.items.text]))
    space = space_of(items, both)
    row, liked = run.queries.find(likes.users)[likes.user], both.find(likes.items)[likes.item]
    known = (row >= 0) & space.tagged[liked]
    past_offsets, order = group_by_row(row[known], len(run))
    past, all_past = liked[known][order], np.ones(len(order), np.bool_)
    offsets, item, tagged, counted, discount = _Lists.of(run, space, n, discounted, relevant)
    if not _is_cosine(space):
        require_pairwise_length(len(discount))
    means = np.zeros(len(item))

    def work(start: int, stop: int) -> None:
        lists = offsets[start : stop + 1], item, counted
        histories = past_offsets[start : stop + 1], past
        if _is_cosine(space):
            pair_sums.by_sums(space, *lists, *histories, all_past, 0, _zero_sums(space), means)
        else:
            pair_sums.to_history_by_pairs(space, *lists, *histories, means)

    _in_spans(work, offsets + past_offsets, threads)
    values = _discounted_means(offsets, tagged, discount, means, 1)
    values[np.diff(past_offsets) == 0] = np.nan
    return values


def require_pairwise_length(longest: int) -> None:
    """Refuse lists that are too long for work that visits every pair of their items."""
    if longest > MAX_PAIRWISE_LENGTH:
        raise InputError(
            f"A list has {longest:,} items. Jaccard distances, a matrix of distances and the "
            f"variance of ILD take every pair in turn, and so at most {MAX_PAIRWISE_LENGTH:,}. "
            "Give a cutoff, as in ild@100. With --distance cosine, the measures have no limit."
        )


class _Lists(NamedTuple):
    """Lists cut to length, with each entry's marks and each place's discount."""

    offsets: Offsets
    item: Codes
    tagged: Mask
    counted: Mask  # tagged and relevant
    discount: Doubles

    @staticmethod
    def of(
        run: Run, space: Space, n: int | None, discounted: bool, relevant: Mask | None
    ) -> "_Lists":
        offsets, item, longest = run.offsets, run.item, int(run.lengths.max(initial=0))
        if n is not None and n < longest:
            offsets, kept = _first_entries(for_kernel(offsets, np.int64), n)
            item, longest = item[kept], n
            relevant = None if relevant is None else relevant[kept]
        tagged = space.tagged[item]
        return _Lists(
            for_kernel(offsets, np.int64),
            for_kernel(item, np.int32),
            tagged,
            tagged if relevant is None else tagged & relevant,
            pair_sums.log_discount(longest) if discounted else np.ones(longest),
        )


def _first_entries(offsets: Offsets, n: int) -> tuple[Offsets, Positions]:
    lengths = np.minimum(np.diff(offsets), n)
    cut = offsets_of(lengths)
    return cut, np.arange(cut[-1]) + np.repeat(offsets[:-1] - cut[:-1], lengths)


def _is_cosine(space: Space) -> bool:
    return space.form in (COSINE, VECTORS)


def _zero_sums(space: Space) -> Doubles:
    return np.zeros(space.dense.shape[1] if space.form == VECTORS else space.tag_count)


def _in_spans(work: Callable[[int, int], None], cost: Offsets, threads: int | None) -> None:
    map_spans(work, weighted_spans(cost, _SPAN_ENTRIES), threads)


@kernel
def _discounted_means(
    offsets: Offsets, tagged: Mask, discount: Doubles, values: Doubles, fewest: int
) -> Doubles:
    """Average each list's values over its tagged entries, if it has `fewest` of them."""
    means = np.empty(len(offsets) - 1)
    for row in range(len(means)):
        count, total, norm = 0, 0.0, 0.0
        for at in range(offsets[row], offsets[row + 1]):
            count += tagged[at]
            total += discount[at - offsets[row]] * values[at]
            norm += discount[at - offsets[row]] * tagged[at]
        means[row] = total / norm if count >= fewest else np.nan
    return means


def _weighting(run: Run, evidence: Evidence, discount: str, rel: float | None) -> dict[str, Any]:
    relevant = None
    if rel is not None and evidence.truth is not None:
        relevant = grades_of_entries(run, evidence.truth) >= rel
    return {"discounted": discount == "log", "relevant": relevant, "threads": evidence.threads}


def _measure_ild(run: Run, evidence: Evidence, cutoff: int | None) -> Doubles:
    assert evidence.items is not None
    return ild(run, evidence.items, threads=evidence.threads)


def _measure_eild(run: Run, evidence: Evidence, cutoff: int | None, **options: Any) -> Doubles:
    assert evidence.items is not None
    return eild(run, evidence.items, **_weighting(run, evidence, **options))


def _measure_epd(run: Run, evidence: Evidence, cutoff: int | None, **options: Any) -> Doubles:
    assert isinstance(evidence.items, Items), "a Space lacks the history's items"
    assert evidence.history is not None
    return epd(run, evidence.items, evidence.history, **_weighting(run, evidence, **options))


_WEIGHTING = {"discount": choice_option("log", "none"), "rel": grade_option(None, Need.TRUTH)}

ILD = ListMeasure(
    name="ild",
    title="ILD",
    summary="The mean distance between two items of the list",
    needs=(Need.ITEMS,),
    compute=_measure_ild,
    compares_pairs=True,
    no_value="It needs two tagged items in a list.",
)
EILD = ListMeasure(
    name="eild",
    title="EILD",
    summary="ILD with most weight on the top of the list, and on neighbours",
    options=_WEIGHTING,
    needs=(Need.ITEMS,),
    compute=_measure_eild,
    compares_pairs=True,
    no_value=ILD.no_value,
)
EPD = ListMeasure(
    name="epd",
    title="EPD",
    summary="The distance from the list's items to the user's past likes",
    options=_WEIGHTING,
    needs=(Need.ITEMS, Need.HISTORY),
    compute=_measure_epd,
    no_value="It needs a tagged item in a list, and one in that user's history.",
)
