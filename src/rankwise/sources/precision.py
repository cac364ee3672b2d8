"""EASE's weights, from (XᵀX + λI)⁻¹: in place, and the same on any number of threads."""

from functools import partial
from typing import Any

import numpy as np

from rankwise.core.jit import kernel
from rankwise.core.progress import track
from rankwise.core.threads import even_spans, map_spans, serial_blas
from rankwise.core.types import Codes, Singles
from rankwise.data.log.histories import Histories, Likes

_BLOCK = 256


def ease_weights(
    histories: Histories, head: Codes, ridge: float, threads: int | None, *, weighted: bool = True
) -> Singles:
    """Return B, where X is the likes of the items in `head`, which rise."""
    with serial_blas():
        if 2 * len(histories) > len(head):
            likes = histories.parts.map(_likes_among, head, weighted)
            weights = _inverse(likes.total(_gram, threads), ridge, threads)
        else:
            by_item = _likes_among(histories, head, weighted).T.tocsr()
            weights = _by_woodbury(by_item, ridge, threads)
    weights /= -weights.diagonal().copy()
    np.fill_diagonal(weights, 0)
    return weights


def _by_woodbury(by_item: Any, ridge: float, threads: int | None) -> Singles:
    """With few users, Woodbury's identity needs only a users × users inverse."""
    items, inner = by_item.shape[0], _inverse(_gram(by_item, threads), ridge, threads)
    precision = np.empty((items, items), np.float32)

    def fill(start: int, stop: int) -> None:
        precision[:, start:stop] = by_item @ (by_item[start:stop] @ inner).T / -ridge

    map_spans(fill, even_spans(items, _BLOCK), threads)
    precision.flat[:: items + 1] += 1 / ridge
    return precision


def _likes_among(histories: Histories, head: Codes, weighted: bool) -> Any:
    likes = histories.like_matrix()[:, head]
    return likes if weighted else likes.sign()


def _gram(matrix: Any, threads: int | None) -> Singles:
    """Return MᵀM as far as the end of each diagonal block, which is all that `_inverse` reads."""
    size = matrix.shape[1]
    gram, sides = np.zeros((size, size), np.float32), (matrix.sorted_indices(), matrix.T.tocsr())
    rows, columns = (
        Likes(each.indptr.astype(np.int64), each.indices.astype(np.int32), each.data)
        for each in sides
    )
    map_spans(partial(_add_products, rows, columns, gram), even_spans(size, _BLOCK)[::-1], threads)
    return gram


@kernel
def _add_products(rows: Likes, columns: Likes, gram: Singles, start: int, stop: int) -> None:
    for column in range(start, stop):
        sums = gram[column]
        for at in range(columns.offsets[column], columns.offsets[column + 1]):
            row, weight = columns.item[at], columns.weight[at]
            for entry in range(rows.offsets[row], rows.offsets[row + 1]):
                other = rows.item[np.uint64(entry)]
                if other >= stop:
                    break
                sums[np.uint32(other)] += weight * rows.weight[np.uint64(entry)]


def _inverse(matrix: Singles, ridge: float, threads: int | None) -> Singles:
    """Sweep each diagonal block in turn. Sweeps keep symmetry, so only one triangle is updated."""
    matrix.flat[:: len(matrix) + 1] += ridge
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
