"""Text as TF-IDF features, against scikit-learn's."""

import numpy as np
import polars as pl
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer

import rankwise as rw
from rankwise.core.errors import InputError
from rankwise.data.catalogue.distance_products import DistanceProducts
from rankwise.data.catalogue.distances import space_of
from rankwise.measures.diversity import per_list


@pytest.fixture(scope="module")
def titles():
    rng = np.random.default_rng(0)
    words = [f"Word{k}" for k in range(40)]
    return [" ".join(rng.choice(words, rng.integers(1, 9))) for _ in range(700)]


@pytest.fixture(scope="module")
def distances(titles):
    rows = TfidfVectorizer().fit_transform(titles)
    found = np.maximum(1 - (rows @ rows.T).toarray(), 0)
    np.fill_diagonal(found, 0)
    return found


@pytest.fixture(scope="module")
def items(titles):
    return rw.Items.from_frame({"item": range(len(titles)), "title": titles}, text="title")


@pytest.mark.parametrize("measure", ["ild@5", "ild@700", "eild@10", "eild@700"])
def test_distances_are_cosines_of_tf_idf(items, distances, measure):
    run = rw.Run.from_frame({"query": [0] * 700, "item": range(700), "rank": range(1, 701)})
    expected = per_list(measure, run, rw.Items.from_matrix(distances))
    assert per_list(measure, run, items) == pytest.approx(expected, abs=1e-6)


def test_products_with_the_distances(items, distances):
    assert DistanceProducts(space_of(items)).degree == pytest.approx(distances.sum(axis=1))


def test_words_of_several_columns_rows_and_scripts():
    frame = {
        "item": [1, 1, 1, 2, 3],
        "name": ["Café <b>MUG</b>", "Café <b>MUG</b>", "big mug", "红茶 tea", None],
        "Long Text": ["cafe\u0301 &amp; a", None, None, "", None],
    }
    items = rw.Items.from_frame(frame, text="name, long text")
    words = items.words
    counts = zip(words.names.decode(words.word).to_list(), words.count.tolist(), strict=True)
    assert dict(counts) == {"big": 1, "café": 2, "mug": 2, "tea": 1, "红": 1, "茶": 1}
    assert items.tagged.tolist() == [True, True, False]


@pytest.mark.parametrize(
    ("text", "message"), [("titel", "no column 'titel'"), ("blank", "no words in 'blank'")]
)
def test_a_column_with_no_text_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        rw.Items.from_frame(pl.DataFrame({"item": [1], "blank": ["-"]}), text=text)
