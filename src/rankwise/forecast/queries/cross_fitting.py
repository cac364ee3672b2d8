"""Scores for a ranker's queries, each from a model that never saw it."""

from collections.abc import Sequence

import numpy as np

from rankwise.core.errors import collected_warnings, warn
from rankwise.core.progress import muted, track
from rankwise.core.ragged import take_rows
from rankwise.core.threads import weighted_spans
from rankwise.core.types import Array, Doubles
from rankwise.data.search.documents import Documents
from rankwise.data.splits import sample_rows
from rankwise.forecast.lists import fold_count, require_enough
from rankwise.rankers.base import Ranker
from rankwise.rankers.fingerprints import fingerprints
from rankwise.tasks import JudgedQueries

_REFERENCE_QUERIES = 500
_BLOCK_CELLS = 2**22


def cross_fit(
    ranker: Ranker,
    parts: Sequence[Documents],
    folds: int | None,
    most: int,
    seed: int,
    group: Array | None = None,
) -> tuple[list[Doubles], Array, list[Ranker]]:
    """Score each query with a copy of the fitted ranker that was trained without it.

    A copy neither trains nor stops on its fold. Its scores are moved onto the fitted ranker's
    scale, since copies differ in size. A ranker that learns nothing needs no copy.

    Args:
        ranker: Fitted on `parts`.
        parts: The training documents, and perhaps the validation documents.
        folds: How many copies to train. By default it follows the number of queries.
        most: Folds stop once this many queries are scored.
        seed: Fixes the folds.
        group: The fingerprints of all the parts' queries, if they are at hand.

    Returns:
        Each part's scores, the positions of the scored queries among all, and the copies.
    """
    group = np.concatenate([fingerprints(part) for part in parts]) if group is None else group
    if not ranker.trained_on_:
        scored = sample_rows(np.arange(len(group)), most, seed)
        return [ranker.score(part) for part in parts], scored, []
    fold = JudgedQueries(folds or fold_count(len(group)), seed).fold_of_each(group)
    needed = np.unique(fold)[: np.searchsorted(np.cumsum(np.bincount(fold)), most) + 1]
    part_folds = np.split(fold, np.cumsum([len(part) for part in parts])[:-1])
    reference = parts[0].take(sample_rows(np.arange(len(parts[0])), _REFERENCE_QUERIES, seed))
    wanted = ranker.score(reference)
    scores, copies = [np.zeros(len(part.item)) for part in parts], []
    for number in track(needed, "Ranking each fold with a model that has not seen it"):
        copy = _fit_copy(ranker, parts, [np.flatnonzero(own != number) for own in part_folds])
        copies.append(copy)
        found = copy.score(reference)
        stretch = wanted.std() / found.std() if wanted.std() and found.std() else 1.0
        for part, own, score in zip(parts, part_folds, scores, strict=True):
            for held in _in_blocks(part, np.flatnonzero(own == number)):
                raw = copy.score(part.take(held)) - found.mean()
                score[take_rows(part.offsets, held)[1]] = raw * stretch + wanted.mean()
    return scores, sample_rows(np.flatnonzero(np.isin(fold, needed)), most, seed), copies


def unseen(ranker: Ranker, parts: Sequence[Documents], most: int, seed: int) -> Array:
    """Return the positions of the queries that a ranker that exists was not trained on."""
    seen = np.concatenate([ranker.saw(part) for part in parts])
    require_enough(int((~seen).sum()), "queries that the model was not trained on")
    if seen.any():
        warn(
            f"Leaving out {seen.sum():,} of {len(seen):,} queries that the model was trained on, "
            "because it looks better on those than it is."
        )
    return sample_rows(np.flatnonzero(~seen), most, seed)


def _in_blocks(documents: Documents, queries: Array) -> list[Array]:
    """Cut queries into blocks whose features are cheap to copy."""
    cells = take_rows(documents.offsets, queries)[0] * len(documents.features)
    return [queries[start:stop] for start, stop in weighted_spans(cells, _BLOCK_CELLS)]


def _fit_copy(ranker: Ranker, parts: Sequence[Documents], kept: Sequence[Array]) -> Ranker:
    train, *valid = (part.take(rows) for part, rows in zip(parts, kept, strict=True) if len(rows))
    with muted(), collected_warnings():
        copy = ranker.stand_in(parts[0], validates=bool(valid))
        return copy.fit(train, valid=valid[0] if valid else None)
