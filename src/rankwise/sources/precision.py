"""(XᵀX + λI)⁻¹ in place, in blocks, with the same result on any number of threads."""

from typing import Any

import numpy as np

from rankwise.core.progress import track
from rankwise.core.threads import even_spans, map_spans, serial_blas
from rankwise.core.types import Singles
from rankwise.data.log.histories import Histories

_BLOCK = 256


def item_precision(histories: Histories, ridge: float, threads: int | None) -> Singles:
    likes = histories.like_matrix()
    users, items = likes.shape
    with serial_blas():
        if 2 * users > items:
            return _inverse(_gram(likes, ridge, threads), threads)
        # With few users, Woodbury's identity needs only a users × users inverse.
        by_item = likes.T.tocsr()
        inner = _inverse(_gram(by_item, ridge, threads), threads)
        precision = np.empty((items, items), np.float32)

        def fill(start: int, stop: int) -> None:
            precision[:, start:stop] = by_item @ (by_item[start:stop] @ inner).T / -ridge

        map_spans(fill, even_spans(items, _BLOCK), threads)
        precision.flat[:: items + 1] += 1 / ridge
        return precision


def _gram(rows: Any, ridge: float, threads: int | None) -> Singles:
    columns, size = rows.T.tocsr(), rows.shape[1]
    gram = np.empty((size, size), np.float32)

    def fill(start: int, stop: int) -> None:
        (columns[start:stop] @ rows).toarray(out=gram[start:stop])

    map_spans(fill, even_spans(size, _BLOCK), threads)
    gram.flat[:: size + 1] += ridge
    return gram


def _inverse(matrix: Singles, threads: int | None) -> Singles:
    """Sweep each diagonal block in turn. Sweeps keep symmetry, so only one triangle is updated."""
    spans = even_spans(len(matrix), _BLOCK)
    for first, last in track(spans, "Inverting"):
        _sweep(matrix, first, last, threads)
    for start, stop in spans:
        matrix[start:stop, :stop] *= -1
        matrix[:start, start:stop] = matrix[start:stop, :start].T
    return matrix


def _sweep(matrix: Singles, first: int, last: int, threads: int | None) -> None:
    column = np.vstack([matrix[first:last, :first].T, matrix[first:, first:last]])
    pivot = np.linalg.inv(column[first:last].astype(np.float64))
    scaled = (column @ pivot).astype(np.float32)

    def eliminate(start: int, stop: int) -> None:
        matrix[start:stop, :stop] -= scaled[start:stop] @ column[:stop].T

    map_spans(eliminate, even_spans(len(matrix), _BLOCK)[::-1], threads)
    matrix[first:last, :first] = scaled[:first].T
    matrix[last:, first:last] = scaled[last:]
    matrix[first:last, first:last] = -pivot
