"""Which queries train, validate and test."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import numpy as np

from rankwise.core.errors import InputError, warn
from rankwise.data.search.documents import Documents
from rankwise.data.search.features import Features
from rankwise.forecast.lists import require_enough
from rankwise.model.settings import Within, check_setting
from rankwise.rankers.fingerprints import fingerprints
from rankwise.tasks import JudgedQueries

FOLDS = 5


def parts_of(sets: Sequence[Documents], seed: int) -> list[Documents]:
    """Return two, three or five parts that have the same features and no query in common."""
    if len(sets) not in (1, 2, 3, FOLDS):
        raise InputError(
            f"A study cannot use {len(sets)} sets of documents. Give one; or training, perhaps "
            "validation, and test files; or LETOR's five parts."
        )
    for documents in sets:
        documents.grades()
    features = Features.union([documents.features for documents in sets])
    parts = [documents.with_features(features) for documents in sets]
    if parts[1:]:
        parts = _without_repeats(parts)
    else:
        group = fingerprints(parts[0])
        require_enough(len(np.unique(group)), "different queries")
        parts = [fold.asked for fold in JudgedQueries(FOLDS, seed).folds(parts[0], group)]
    distinct = [len(np.unique(fingerprints(part))) for part in parts]
    tested = max(distinct) if len(parts) == FOLDS else distinct[-1]
    require_enough(sum(distinct) - tested, "training queries in each fold")
    return parts


def chosen_folds(parts: Sequence[Documents], asked: Sequence[int] | None) -> list[int]:
    """Return the folds that were asked for, from 1, or else all that the parts allow."""
    count = FOLDS if len(parts) == FOLDS else 1
    check_setting("folds", asked, Sequence[Annotated[int, Within(1, count)]] | None)
    return sorted(set(asked or range(1, count + 1)))


def fold_of(parts: Sequence[Documents], number: int) -> list[Documents]:
    """Return one fold's documents for training, perhaps validation, and testing.

    Of five parts, fold 1 trains on 1 to 3, validates on 4 and tests on 5. Each later one moves on.
    """
    if len(parts) != FOLDS:
        return list(parts)
    *train, valid, test = *parts[number - 1 :], *parts[: number - 1]
    return [Documents.concat(train), valid, test]


def letor_files(path: Path) -> list[Path]:
    """Return the five parts in a LETOR folder, as S1 to S5 or in Fold1 to Fold5, or the path."""
    numbers = range(1, FOLDS + 1)
    for patterns in [f"S{n}.*" for n in numbers], [f"Fold{n % FOLDS + 1}/test.*" for n in numbers]:
        found = [sorted(path.glob(pattern)) for pattern in patterns]
        if all(found):
            return [files[0] for files in found]
    return [path]


def _without_repeats(parts: Sequence[Documents]) -> list[Documents]:
    kept, seen = [], np.zeros(0, np.uint64)
    for number, part in enumerate(parts, 1):
        own = fingerprints(part)
        repeated = np.isin(own, seen)
        if repeated.all():
            raise InputError(f"File {number} has no query of its own. Give files that differ.")
        if repeated.any():
            warn(
                f"Leaving out {repeated.sum():,} of the {len(part):,} queries in file {number}, "
                "because an earlier file has the same rows."
            )
        kept.append(part.take(np.flatnonzero(~repeated)) if repeated.any() else part)
        seen = np.r_[seen, own]
    return kept
