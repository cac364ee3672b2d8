"""Forms of input that the manual allows, and that few files have."""

import os
from datetime import UTC, datetime
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import coo_array

import rankwise as rw
from rankwise.core.errors import InputError
from rankwise.io import letor
from rankwise.synthetic.documents import generate_documents

DISTANCES = np.array([[0, 0.25, 1], [0.25, 0, 0.5], [1, 0.5, 0]])


def test_a_sparse_matrix_gives_its_entries_summed_and_without_zeros():
    matrix = coo_array(([1, 3, 0, 2], ([0, 0, 1, 1], [2, 2, 0, 1])), (2, 3))
    log = rw.Interactions.from_sparse(matrix, users=["ann", "bo"], items=list("xyz"), weighted=True)
    rows = log.to_frame().select("user", "item", "rating", "weight").rows()
    assert sorted(rows) == [("ann", "z", 4, 4), ("bo", "y", 2, 2)]
    numbered = rw.Interactions.from_sparse(matrix.toarray()).to_frame()
    assert sorted(numbered.select("user", "item").rows()) == [(0, 2), (1, 1)]
    with pytest.raises(rw.RankwiseError, match="two dimensions"):
        rw.Interactions.from_sparse(np.ones(3))


@pytest.mark.parametrize(
    "content",
    [
        "item,a,b,c\na,0,0.25,1\nb,0.25,0,0.5\nc,1,0.5,0\n",
        "item,c,a,b\na,1,0,0.25\nb,0.5,0.25,0\nc,0,1,0.5\n",
        "a,0,0.25,1\nb,0.25,0,0.5\nc,1,0.5,0\n",
    ],
)
def test_a_file_of_distances_is_read_by_its_ids(content, saved, tmp_path):
    items = rw.read_items(saved(content, "distances.csv"), distance="matrix")
    assert items.ids.to_list() == list("abc") and np.array_equal(items.matrix, DISTANCES)
    log = {"user": [1, 2, 2, 2, 3, 3, 4], "item": list("zabcaba")}
    rw.Popular().fit(log, items=items).save(tmp_path / "m.rw")
    assert rw.load(tmp_path / "m.rw").rank(min_distance=0.3)[1] == ["a", "c"]
    with pytest.raises(rw.RankwiseError, match="not a square"):
        rw.read_items(saved("item,a\na,0\nb,1\n"), distance="matrix")


@pytest.mark.parametrize("header", ["item,v0,v1,v2\n", ""])
def test_numbered_columns_are_a_vector(header, saved):
    items = rw.read_items(saved(header + "a,0.6,0.8,0\nb,0,-0.6,0.8\n"))
    np.testing.assert_allclose(items.vectors, [[0.6, 0.8, 0], [0, -0.6, 0.8]], rtol=1e-6)


def test_without_a_header_tags_are_told_from_titles(saved):
    tagged = rw.read_items(saved("1,jazz|folk\n2,rock\n3,jazz\n"))
    assert list(map(set, tagged.tags.to_lists())) == [{"jazz", "folk"}, {"rock"}, {"jazz"}]
    with pytest.raises(rw.RankwiseError, match="has no tags"):
        rw.read_items(saved("1,Blue Train\n2,Abbey Road\n3,Pink Moon\n"))


def test_pandas_cells_may_be_any_collection_and_times_may_have_a_zone():
    cells = [["a", "b"], ("b",), {"c"}, np.array(["a"]), None, "c"]
    tags = rw.Items.from_frame(pd.DataFrame({"item": range(6), "tags": cells})).tags.to_lists()
    assert list(map(sorted, tags)) == [["a", "b"], ["b"], ["c"], ["a"], [], ["c"]]
    time = pd.Series([datetime(2024, 1, 1, 12, tzinfo=UTC)]).dt.tz_convert("Asia/Tokyo")
    log = rw.Interactions.from_frame(pd.DataFrame({"user": [1], "item": [1], "time": time}))
    assert log.to_frame()["time"][0].replace(tzinfo=UTC) == time[0]


def test_a_quote_that_never_closes_is_refused_at_its_line(saved):
    with pytest.raises(rw.RankwiseError, match="line 3: a quote opens"):
        rw.read_interactions(saved('user,item\n1,a\n2,"b\n3,c\n'))


def test_a_run_may_lack_its_name_but_not_be_cut_off(saved):
    lines = "1 Q0 a 1 9.5 mine\n1 Q0 b 2 8.5\n1 Q0 c 3 7.5 mine\n1 Q0 d 4 6"
    assert rw.read_run(saved(lines + ".5\n"))[1] == list("abcd")
    with pytest.raises(rw.RankwiseError, match="line 4"):
        rw.read_run(saved(lines))


def test_a_document_given_twice_is_found_in_its_own_file(saved):
    header = "query,item,grade,bm25\n"
    paths = saved(header + "1,a,1,2\n1,b,0,1\n", "1.csv"), saved(header + "1,a,0,3\n", "2.csv")
    with pytest.raises(rw.RankwiseError, match=r"2\.csv, line 2.*item a twice"):
        rw.read_documents(paths)


@pytest.mark.skipif(not Path("/dev/fd").is_dir(), reason="needs a path for a pipe")
def test_a_pipe_is_read_like_a_file():
    reading, writing = os.pipe()
    with os.fdopen(reading, "rb"):
        with os.fdopen(writing, "w") as out:
            out.write("user,item\n1,a\n2,b\n")
        log = rw.read_interactions(f"/dev/fd/{reading}")
    assert log.to_frame().rows() == [(1, "a"), (2, "b")]


def test_letor_blocks_scanned_side_by_side_keep_their_order_and_lines(tmp_path, monkeypatch):
    monkeypatch.setattr(letor, "BLOCK_BYTES", 512)
    monkeypatch.setattr(letor, "thread_count", lambda _: 2)
    documents, path = generate_documents(30, 4, length=9)[0], tmp_path / "train.txt"
    rw.write(documents, path)
    np.testing.assert_allclose(rw.read_documents(path).values, documents.values, rtol=1e-6)
    path.write_text(path.read_text() + "1 qid:99 1:0.5 x:2\n")
    with pytest.raises(rw.RankwiseError, match=f"line {len(documents.item) + 1}: 'x:2'"):
        rw.read_documents(path)


def test_features_can_be_chosen_from_documents_that_came_from_a_table():
    rows = {"qid": [1, 1, 2, 2], "label": [1, 0, 1, 0], "age": [4, 3, 2, 1], "bm25": [9, 1, 8, 2]}
    documents = rw.Documents.from_frame(rows)
    assert rw.train(documents, model="column:bm25", ignore="age").features_.names == ["bm25"]
    with pytest.raises(InputError, match=r"lacks the features tf\. It has: age, bm25"):
        rw.train(documents, model="column:bm25", features="tf")
