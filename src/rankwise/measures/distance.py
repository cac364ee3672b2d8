"""ILD, EILD and EPD: how far a list's items lie from each other, and from the user's history.

They follow Vargas and Castells (2011). With places k from 0 and disc(k) = 1/log₂(k + 2):

    EILD = Σₖ disc(k)·rₖ·(Σₗ wₖₗdₖₗ / Σₗ wₖₗ) / Σₖ disc(k),   wₖₗ = disc(max(0, l − k − 1))·rₗ
    EPD  = Σₖ disc(k)·rₖ·(the mean distance of k to the history) / Σₖ disc(k)

r is 1, or the item's relevance. With disc = 1 and r = 1, EILD is ILD. Untagged items leave every
sum, and a list that is left with no pair gets NaN.
"""

import numpy as np

from rankwise.core.errors import InputError
from rankwise.core.jit import kernel
from rankwise.core.ragged import group_by_row
from rankwise.core.threads import map_spans, weighted_spans
from rankwise.core.types import Codes, Doubles, Mask, Offsets, for_kernel
from rankwise.data.catalogue.distances import COSINE, VECTORS, Space, space_of
from rankwise.data.catalogue.items import Items
from rankwise.data.ids import Ids, concat_ids
from rankwise.data.run import Run
from rankwise.measures import pair_sums
from rankwise.measures.record import Evidence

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
    return intra_list(run if n is None else run.top(n), Evidence(items=items, threads=threads), n)


def ild_of_list(space: Space, item: Codes) -> float:
    """Return the `ild` of one list of codes, at a fraction of the cost that a run has."""
    offsets, tagged, means = np.array([0, len(item)]), space.tagged[item], np.zeros(len(item))
    lists = offsets, item, tagged
    if _is_cosine(space):
        pair_sums.by_sums(space, *lists, *lists, 1, _zero_sums(space), means)
    else:
        pair_sums.by_pairs(space, *lists, _discounts(space, len(item), "none"), means)
    count = int(np.count_nonzero(tagged))
    return sum(means.tolist()) / count if count > 1 else np.nan


def intra_list(run: Run, evidence: Evidence, cutoff: int | None) -> Doubles:
    """The mean distance between two items of the list."""
    return eild(run, evidence, cutoff, "none", None)


def eild(
    run: Run, evidence: Evidence, cutoff: int | None, discount: str, rel: float | None
) -> Doubles:
    """ILD with most weight on the top of the list, and on neighbours."""
    items = evidence.items
    assert items is not None
    space = space_of(items, run.items) if isinstance(items, Items) else items
    offsets, item, tagged, counted = _entries(run, space, evidence, rel)
    discounts, means = _discounts(space, run.lengths.max(initial=0), discount), np.zeros(len(item))

    def work(start: int, stop: int) -> None:
        """Each list goes the quickest way for its own length, whatever the others' are."""
        lists = offsets[start : stop + 1], item, counted
        if _is_cosine(space) and discount == "none":
            pair_sums.by_sums(space, *lists, *lists, 1, _zero_sums(space), means)
            return
        longest = _DECAYS_PAST.get(space.form, MAX_PAIRWISE_LENGTH)
        pair_sums.by_pairs(space, *lists, discounts[:longest], means)
        if len(discounts) > longest:
            pair_sums.by_decays(space, *lists, longest, *pair_sums.discount_as_decays(), means)

    map_spans(work, weighted_spans(offsets, _SPAN_ENTRIES), evidence.threads)
    return _discounted_means(offsets, tagged, discounts, means, 2)


def epd(
    run: Run, evidence: Evidence, cutoff: int | None, discount: str, rel: float | None
) -> Doubles:
    """The distance from the list's items to the user's past likes."""
    assert isinstance(evidence.items, Items), "a Space lacks the history's items"
    assert evidence.history is not None
    likes = evidence.history.likes()
    # The run's items come first, so its codes hold in the joint table.
    both = Ids.of(concat_ids([run.items.text, likes.items.text]))
    space = space_of(evidence.items, both)
    row, liked = run.queries.find(likes.users)[likes.user], both.find(likes.items)[likes.item]
    known = (row >= 0) & space.tagged[liked]
    past_offsets, order = group_by_row(row[known], len(run))
    past, all_past = liked[known][order], np.ones(len(order), np.bool_)
    offsets, item, tagged, counted = _entries(run, space, evidence, rel)
    discounts, means = _discounts(space, run.lengths.max(initial=0), discount), np.zeros(len(item))

    def work(start: int, stop: int) -> None:
        lists = offsets[start : stop + 1], item, counted
        histories = past_offsets[start : stop + 1], past
        if _is_cosine(space):
            pair_sums.by_sums(space, *lists, *histories, all_past, 0, _zero_sums(space), means)
        else:
            pair_sums.to_history_by_pairs(space, *lists, *histories, means)

    map_spans(work, weighted_spans(offsets + past_offsets, _SPAN_ENTRIES), evidence.threads)
    values = _discounted_means(offsets, tagged, discounts, means, 1)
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


def _entries(
    run: Run, space: Space, evidence: Evidence, rel: float | None
) -> tuple[Offsets, Codes, Mask, Mask]:
    """Return a run's offsets and items, which of those are tagged, and which are relevant too."""
    tagged = counted = space.tagged[run.item]
    if rel is not None and evidence.truth is not None:
        counted = tagged & (evidence.truth.grades_of(run) >= rel)
    return for_kernel(run.offsets, np.int64), for_kernel(run.item, np.int32), tagged, counted


def _discounts(space: Space, longest: int, discount: str) -> Doubles:
    """Return disc for each place, unless the lists are too long for this distance."""
    if not _is_cosine(space):
        require_pairwise_length(longest)
    return pair_sums.log_discount(longest) if discount == "log" else np.ones(longest)


def _is_cosine(space: Space) -> bool:
    return space.form in (COSINE, VECTORS)


def _zero_sums(space: Space) -> Doubles:
    return np.zeros(space.dense.shape[1] if space.form == VECTORS else space.tag_count)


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
