"""Distances among the items of one list, for kernels. No items × items matrix is formed.

A kernel opens a `Pool` on a list, then asks for one member's distances to all the others. For
tags, the pool chains together the members that share each tag, so that a row of distances costs
only the overlaps that exist. For vectors, it gives each member a lane, so that no dot product
needs a sum across lanes.
"""

from typing import NamedTuple

import numpy as np

from rankwise.core.errors import InputError
from rankwise.core.jit import inner_kernel, kernel
from rankwise.core.simd import LANES, TILE, aligned, gather_tile, load, padded, store, zero
from rankwise.core.types import Codes, Doubles, Mask, Offsets, Singles, for_kernel
from rankwise.data.catalogue.items import Items
from rankwise.data.ids import Ids

COSINE, JACCARD, VECTORS, MATRIX = range(4)


class Space(NamedTuple):
    """`Items` as kernels see them. Arrays that the form does not use are empty."""

    form: int
    tagged: Mask
    offsets: Offsets
    tag: Codes
    tag_count: int
    dense: Singles  # unit vectors, or the caller's matrix
    weight: Doubles = np.zeros(0)  # each entry of a unit TF-IDF row. Empty if all weigh the same


class Pool(NamedTuple):
    """The members of one list. It owns its arrays, so threads never share a reference count."""

    form: int
    tagged: Mask
    size: Doubles  # Jaccard: the number of tags. Cosine: one over its root, or 1 with weights
    starts: Codes  # each member's first tag entry
    first: Codes  # for each entry, the head of its tag's chain
    following: Codes  # the next entry in the chain, or -1
    owner: Codes
    weight: Doubles  # each entry's, or empty
    dense: Singles  # a matrix: the sources' rows. Vectors: see `_in_lanes`
    cosine: Singles  # scratch


def space_of(items: Items, ids: Ids | None = None) -> Space:
    """Return the distances among `ids`, indexed by their codes, or among all the items.

    An id that `items` lacks is untagged.

    >>> items = Items.from_frame({"item": ["a", "b"], "tags": ["jazz", "folk"]})
    >>> space_of(items, Ids.of(["b", "z"])).tagged.tolist()
    [True, False]
    """
    items = items if ids is None else items.aligned(ids)
    offsets, tag = np.zeros(1, np.int64), np.zeros(0, np.int32)
    if items.matrix is not None:
        return Space(MATRIX, items.tagged, offsets, tag, 0, for_kernel(items.matrix, "f4"))
    weight = np.zeros(0)
    if items.words is not None:
        names, offsets, tag = items.words.names, items.words.offsets, items.words.word
        weight = items.words.unit_weights() if items.distance == "cosine" else weight
    elif items.vectors is not None:
        if items.distance != "cosine":
            raise InputError("Jaccard distance is for tags. Use --distance cosine with vectors.")
        return Space(VECTORS, items.tagged, offsets, tag, 0, unit_rows(items.vectors))
    elif items.tags is not None:
        names, offsets, tag = items.tags.names, items.tags.offsets, items.tags.tag
    else:
        raise InputError(
            "These items have no tags or vectors to measure distances by. "
            "Name the column with --columns tags=NAME, or one of text with --text."
        )
    form = COSINE if items.distance == "cosine" else JACCARD
    offsets, tag = for_kernel(offsets, np.int64), for_kernel(tag, np.int32)
    return Space(form, items.tagged, offsets, tag, len(names), np.zeros((0, 0), np.float32), weight)


def unit_rows(vectors: Singles) -> Singles:
    """Scale each row to length 1. A zero row stays zero.

    >>> unit_rows(np.array([[0, 2], [0, 0]], np.float32)).tolist()
    [[0.0, 1.0], [0.0, 0.0]]
    """
    unit = np.empty(vectors.shape, np.float32)
    _scale_rows(for_kernel(vectors, "f4"), unit)
    return unit


@inner_kernel
def _scale_rows(vectors: Singles, unit: Singles) -> None:
    for row in range(len(vectors)):
        square = 0.0
        for f in range(vectors.shape[1]):
            square += np.float64(vectors[row, f]) ** 2
        inverse = 1 / np.sqrt(square) if square > 0 else 0.0
        for f in range(vectors.shape[1]):
            unit[row, f] = vectors[row, f] * inverse


@kernel
def chain_heads(space: Space) -> Codes:
    """Return the scratch array that one thread passes to each `open_pool`."""
    return np.full(space.tag_count, -1, np.int32)


@kernel
def open_pool(space: Space, members: Codes, sources: int, heads: Codes) -> Pool:
    """Prepare for `distances_from` any of the first `sources` members."""
    count, form = len(members), space.form
    tagged, size = np.empty(count, np.bool_), np.zeros(count)
    starts = np.zeros(count + 1, np.int32)
    for a in range(count):
        tagged[a] = space.tagged[members[a]]
        if form <= JACCARD:
            tags = space.offsets[members[a] + 1] - space.offsets[members[a]]
            starts[a + 1] = starts[a] + tags
            size[a] = tags if form == JACCARD else 1 / np.sqrt(max(tags, 1))

    entries = starts[count]
    first, following = np.empty(entries, np.int32), np.empty(entries, np.int32)
    owner, tag_of = np.empty(entries, np.int32), np.empty(entries, np.int32)
    for a in range(count):
        for entry in range(starts[a], starts[a + 1]):
            tag = space.tag[space.offsets[members[a]] + entry - starts[a]]
            tag_of[entry], owner[entry], following[entry] = tag, a, heads[tag]
            heads[tag] = entry
    for entry in range(entries):
        first[entry] = heads[tag_of[entry]]
    for entry in range(entries):
        heads[tag_of[entry]] = -1
    weight = np.empty(entries if len(space.weight) else 0)
    for entry in range(len(weight)):
        a = owner[entry]
        weight[entry], size[a] = space.weight[space.offsets[members[a]] + entry - starts[a]], 1

    if form == VECTORS:
        dense = _in_lanes(space.dense, members)
    else:
        dense = np.empty((sources if form == MATRIX else 0, count), np.float32)
        for a in range(len(dense)):
            for b in range(count):
                dense[a, b] = space.dense[members[a], members[b]]
    cosine = np.empty(count + LANES, np.float32)
    return Pool(form, tagged, size, starts, first, following, owner, weight, dense, cosine)


@kernel
def _in_lanes(vectors: Singles, members: Codes) -> Singles:
    """Return a row for each `LANES` members: their first coordinates, then their second, and on."""
    count, width = len(members), vectors.shape[1]
    rows = np.zeros((padded(count, LANES) // LANES, LANES), np.int32)
    for a in range(count):
        rows[a // LANES, a % LANES] = members[a]
    length = padded(width, TILE) * LANES
    lanes = aligned(len(rows) * length, np.empty).reshape(len(rows), length)
    whole = width - width % TILE
    for row in range(len(rows)):
        for f in range(0, whole, TILE):
            store(lanes, (row, f * LANES), gather_tile(vectors, rows, row, f))
        for at in range(whole * LANES, length):
            f = at // LANES
            lanes[row, at] = vectors[rows[row, at % LANES], f] if f < width else 0
    return lanes


@inner_kernel
def _cosines_with(lanes: Singles, a: int, out: Singles) -> None:
    own = lanes[a // LANES, a % LANES :]
    for row in range(len(lanes)):
        # Four sums, so that no addition waits for the one before.
        s0 = s1 = s2 = s3 = zero()
        for step in range(lanes.shape[1] // (TILE * LANES)):
            at = step * TILE * LANES
            s0 += load(lanes, (row, at)) * own[at]
            s1 += load(lanes, (row, at + LANES)) * own[at + LANES]
            s2 += load(lanes, (row, at + 2 * LANES)) * own[at + 2 * LANES]
            s3 += load(lanes, (row, at + 3 * LANES)) * own[at + 3 * LANES]
        store(out, (row * LANES,), (s0 + s1) + (s2 + s3))


@inner_kernel
def distances_from(pool: Pool, a: int, out: Doubles) -> None:
    """Put member a's distance to each member in `out`. A pair with an untagged item gets 0."""
    form, tagged, size, starts, first, following, owner, weight, dense, cosine = pool
    count = len(tagged)
    for b in range(count):
        out[b] = 0
    if not tagged[a]:
        return
    if form == MATRIX:
        for b in range(count):
            out[b] = dense[a, b]
    elif form == VECTORS:
        _cosines_with(dense, a, cosine)
        for b in range(count):
            out[b] = 1.0 - cosine[b]
    else:
        for entry in range(starts[a], starts[a + 1]):
            link = first[entry]
            while link >= 0 and len(weight):
                out[np.uint32(owner[np.uint32(link)])] += weight[entry] * weight[np.uint32(link)]
                link = following[np.uint32(link)]
            while link >= 0:
                out[np.uint32(owner[np.uint32(link)])] += 1
                link = following[np.uint32(link)]
        own = size[a]
        if form == COSINE:
            for b in range(count):
                out[b] = 1 - out[b] * own * size[b]
        else:
            for b in range(count):
                out[b] = 1 - out[b] / (own + size[b] - out[b])
    # Equal items must be exactly 0 apart, or a z-score would magnify the rounding.
    noise = 1e-6 if form == VECTORS else 1e-12 if len(weight) else 1e-14
    for b in range(count):
        out[b] = out[b] if tagged[b] & (out[b] > noise) else 0.0
    out[a] = 0
