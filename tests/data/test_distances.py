import numpy as np
import pytest

from rankwise.core.errors import InputError
from rankwise.data.catalogue import distance_products
from rankwise.data.catalogue.distance_products import DistanceProducts
from rankwise.data.catalogue.distances import chain_heads, distances_from, open_pool, space_of
from rankwise.data.catalogue.items import Items
from rankwise.data.ids import Ids
from tests.twins import FORMS, random_items


@pytest.mark.parametrize("form", FORMS)
def test_a_pools_rows_equal_the_dense_matrix(form):
    items, dense = random_items(60, form)
    space, out = space_of(items), np.empty(25)
    heads = chain_heads(space)
    for seed in range(3):
        members = np.random.default_rng(seed).permutation(60)[:25].astype(np.int32)
        pool = open_pool(space, members, 10, heads)
        for a in range(10):
            distances_from(pool, a, out)
            np.testing.assert_allclose(out, np.nan_to_num(dense[members[a], members]), atol=1e-6)


@pytest.mark.parametrize("width", [1, 3, 4, 7, 64, 3073])
@pytest.mark.parametrize("count", [0, 1, 16, 17, 100])
def test_vectors_of_any_width_in_a_pool_of_any_size(width, count):
    generator = np.random.default_rng(0)
    vectors = generator.normal(size=(40, width))
    space, out = space_of(Items.from_vectors(vectors, Ids.of(range(40)))), np.empty(count)
    members = generator.integers(40, size=count, dtype=np.int32)
    unit = vectors[members] / np.linalg.norm(vectors[members], axis=1, keepdims=True)
    pool = open_pool(space, members, count, chain_heads(space))
    assert len(pool.tagged) == count
    for a in range(count):
        distances_from(pool, a, out)
        np.testing.assert_allclose(out, 1 - unit @ unit[a], atol=1e-6)
        assert not out[members == members[a]].any()


@pytest.mark.parametrize("block_cells", [2**24, 100])
@pytest.mark.parametrize("form", FORMS)
def test_fast_products_equal_the_dense_ones(form, block_cells, monkeypatch):
    monkeypatch.setattr(distance_products, "_BLOCK_CELLS", block_cells)
    items, dense = random_items(80, form)
    dense, x = np.nan_to_num(dense), np.random.default_rng(0).normal(size=(80, 5))
    products = DistanceProducts(space_of(items))
    np.testing.assert_allclose(products.distance(x), dense @ x, atol=1e-4)
    np.testing.assert_allclose(
        products.laplacian(x), (np.diag(dense.sum(1)) - dense) @ x, atol=1e-4
    )


@pytest.mark.parametrize("form", FORMS)
def test_an_item_absent_from_the_file_is_untagged(form):
    items, _ = random_items(5, form, untagged=0)
    assert space_of(items, Ids.of(["3", "03", "4"])).tagged.tolist() == [True, False, True]


def test_items_without_tags_are_refused():
    with pytest.raises(InputError, match="no tags or vectors"):
        space_of(Items(Ids.of([1])))
