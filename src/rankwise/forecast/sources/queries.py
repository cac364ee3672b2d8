"""A ranker's lists, each from a model that never saw its query."""

from collections.abc import Sequence

import numpy as np

from rankwise.core.errors import warn
from rankwise.core.progress import track
from rankwise.core.ragged import take_rows
from rankwise.core.types import Array, Doubles
from rankwise.data.documents import Documents
from rankwise.forecast.lists import MANY_QUERIES, Aim, Examples, Lists, folds_of, require_enough
from rankwise.forecast.sources.inner import at_most, quietly
from rankwise.rankers.base import Ranker
from rankwise.rankers.fingerprints import fingerprints

_REFERENCE_QUERIES = 500


def lists_of(documents: Documents, score: Doubles) -> Lists:
    return Lists.of(documents.ranked_by(score)).with_features(documents, documents.order_by(score))


def examples_of(documents: Documents, score: Doubles, aim: Aim) -> Examples:
    """Judge the lists. A query that is there twice, under whatever ids, is one group."""
    lists = lists_of(documents, score)
    target = aim.of_run(documents.ranked_by(score), documents.to_judgments())
    return Examples(lists, documents.grades()[lists.rows], target, fingerprints(documents), aim)


def require_queries(parts: Sequence[Documents]) -> None:
    distinct = np.unique(np.concatenate([fingerprints(part) for part in parts]))
    require_enough(len(distinct), "different queries")


def cross_fit(
    ranker: Ranker, parts: Sequence[Documents], folds: int | None, most: int, seed: int
) -> tuple[list[Doubles], Array]:
    """Score each query with a copy of the fitted ranker that was trained without it.

    `parts` are the training documents and perhaps the validation documents. A copy neither trains
    nor stops on its fold. Its scores are moved onto the fitted ranker's scale, since copies differ
    in size. Folds stop once `most` queries are scored. Return each part's scores, and the
    positions of the scored queries among those of all parts.
    """
    group = np.concatenate([fingerprints(part) for part in parts])
    fold = folds_of(group, folds or (5 if len(group) < MANY_QUERIES else 3), seed)
    needed = np.unique(fold)[: np.searchsorted(np.cumsum(np.bincount(fold)), most) + 1]
    part_folds = np.split(fold, np.cumsum([len(part) for part in parts])[:-1])
    reference = parts[0].take(at_most(np.arange(len(parts[0])), _REFERENCE_QUERIES, seed))
    wanted = ranker.score(reference)
    scores = [np.zeros(len(part.item)) for part in parts]
    for number in track(needed, "Ranking each fold with a model that has not seen it"):
        copy = _fit_copy(ranker, parts, [np.flatnonzero(own != number) for own in part_folds])
        found = copy.score(reference)
        stretch = wanted.std() / found.std() if wanted.std() and found.std() else 1.0
        for part, own, score in zip(parts, part_folds, scores, strict=True):
            held = np.flatnonzero(own == number)
            raw = copy.score(part.take(held)) - found.mean()
            score[take_rows(part.offsets, held)[1]] = raw * stretch + wanted.mean()
    return scores, at_most(np.flatnonzero(np.isin(fold, needed)), most, seed)


def unseen(ranker: Ranker, parts: Sequence[Documents], most: int, seed: int) -> Array:
    """Return the positions of the queries that a ranker that exists was not trained on."""
    seen = np.concatenate([ranker.saw(part) for part in parts])
    require_enough(int((~seen).sum()), "queries that the model was not trained on")
    if seen.any():
        warn(
            f"Leaving out {seen.sum():,} of {len(seen):,} queries that the model was trained on, "
            "because it looks better on those than it is."
        )
    return at_most(np.flatnonzero(~seen), most, seed)


def pooled(
    parts: Sequence[Documents], scores: Sequence[Doubles], chosen: Array, aim: Aim
) -> Examples:
    judged = [examples_of(part, score, aim) for part, score in zip(parts, scores, strict=True)]
    return Examples.concat(judged).take(chosen)


def _fit_copy(ranker: Ranker, parts: Sequence[Documents], kept: Sequence[Array]) -> Ranker:
    train, *valid = (part.take(rows) for part, rows in zip(parts, kept, strict=True) if len(rows))
    with quietly():
        return ranker.clone().fit(train, valid=valid[0] if valid else None)
