import numpy as np

from rankwise.forecast.lists import RankedLists
from rankwise.synthetic.documents import generate_documents


def lists_of(documents, rows):
    lists = RankedLists.of(np.array([0, len(rows)]), np.arange(len(rows), 0.0, -1))
    return lists.with_features(documents.with_features(documents.features), np.array(rows))


def test_joined_lists_keep_each_entrys_features_or_its_lack_of_them():
    first, second = (generate_documents(2, 3, seed)[0] for seed in (0, 1))
    parts = [lists_of(first, [2, -1]), lists_of(second, [-1, 0]), lists_of(first, [5, 1])]
    joined, none = RankedLists.concat(parts), np.full(3, np.nan)
    expected = [first.values[2], none, none, second.values[0], *first.values[[5, 1]]]
    np.testing.assert_array_equal(joined.features_of(np.arange(6)), expected)
    assert len(joined.values) == len(first.values) + len(second.values)


def test_blocks_of_the_same_documents_are_joined_with_no_copy_of_their_features():
    documents = generate_documents(2, 3)[0]
    joined = RankedLists.concat([lists_of(documents, [0, 1]), lists_of(documents, [2, 3])])
    assert joined.values is documents.values
