"""Validation data for a ranker, apart from whatever its training data has too."""

import numpy as np

from rankwise.core.errors import InputError, warn
from rankwise.core.ragged import row_of_each
from rankwise.core.types import Frame, Mask
from rankwise.data.coerce import as_documents
from rankwise.data.search.documents import Documents
from rankwise.data.tables.table import counted
from rankwise.rankers.fingerprints import row_fingerprints


def validation_for(training: Documents, valid: Documents | Frame) -> Documents:
    """Return the queries of `valid` that training lacks, with training's features."""
    features = training.features
    held = as_documents(valid, features.categorical).with_features(features)
    shared = _shared_queries(training, held)
    if not shared.any():
        return held
    if shared.all():
        raise InputError(
            "Every query of --valid is in the training data too, so it would reward learning them "
            "by heart. Give other queries: rankwise split holds out whole ones."
        )
    warn(f"Not validating on {counted(int(shared.sum()), 'query')} that training has too.")
    return held.take(np.flatnonzero(~shared))


def _shared_queries(training: Documents, held: Documents) -> Mask:
    """Ids alone prove nothing, since many files number their queries from 1.

    So a query is shared if training has the same rows under any id, or most of its rows under the
    same id.
    """
    if not len(held) or not len(training):
        return np.zeros(len(held), np.bool_)
    known, rows = row_fingerprints(training), row_fingerprints(held)
    starts = held.offsets[:-1]
    is_copy = np.isin(np.add.reduceat(rows, starts), np.add.reduceat(known, training.offsets[:-1]))
    namesake = training.queries.find(held.queries)[row_of_each(held.offsets)]
    keys = known + row_of_each(training.offsets).astype(np.uint64)
    is_known = (namesake >= 0) & np.isin(rows + namesake.astype(np.uint64), keys)
    return np.asarray(is_copy | (2 * np.add.reduceat(is_known, starts) > np.diff(held.offsets)))
