"""LETOR's relatives: sizes in a side file, ids in comments, infinities, and sparse rows."""

import numpy as np
import pytest

import rankwise as rw

NO_QID = "2 1:0.5 2:1\n0 1:0.1 2:3\n1 1:0.3 2:2\n"


@pytest.mark.parametrize("side", ["train.txt.query", "train.txt.group"])
@pytest.mark.parametrize(
    "rows", [NO_QID, "2\t0.5\t1\n0\t0.1\t3\n1\t0.3\t2\n", "label,a,b\n2,0.5,1\n0,0.1,3\n1,0.3,2\n"]
)
def test_query_sizes_come_from_a_side_file(rows, side, saved):
    path = saved(rows, "train.txt")
    saved("2\n1\n", side)
    documents = rw.read_documents(path)
    assert documents.offsets.tolist() == [0, 2, 3] and documents.grade.tolist() == [2, 0, 1]
    assert documents.values[:, 1].tolist() == [1, 3, 2]
    saved("2\n2\n", side)
    with pytest.raises(rw.RankwiseError, match=r"3 rows.*add up to 4"):
        rw.read_documents(path)


@pytest.mark.parametrize("rows", [NO_QID, "label,a,b\n2,0.5,1\n0,0.1,3\n1,0.3,2\n"])
def test_such_queries_stay_apart_across_files_and_splits(rows, saved, cli, tmp_path):
    paths = [saved(rows, name) for name in "ab" if saved("2\n1\n", f"{name}.query")]
    assert rw.read_documents(paths).offsets.tolist() == [0, 2, 3, 5, 6]
    cli("split", "a", "--test", 0.5, "--out", "parts")
    sides = [rw.read_documents(path) for path in (tmp_path / "parts").iterdir()]
    assert sorted(side.grade.tolist() for side in sides) == [[1], [2, 0]]


def test_rows_with_no_qid_and_no_sizes_name_both_remedies(saved):
    with pytest.raises(rw.RankwiseError, match=r"line 1.*qid:17.*file\.query"):
        rw.read_letor(saved(NO_QID))


@pytest.mark.parametrize(
    ("comment", "columns", "item"),
    [
        ("#docid = a inc = 1", None, "a"),
        ("#docid = a#1", "item=comment", "a#1"),
        ("#docid =  a", None, "a"),
        ("# query=red doc_id:a", None, "a"),
        ("# a\tred hat", "item=comment", "a"),
        ("# url=x sku=a", "item=sku", "a"),
        ("# a red hat", None, 0),
    ],
)
def test_a_comment_names_the_item(comment, columns, item, saved, remark):
    path = saved(f"2 qid:7 1:0.5 {comment}\n")
    assert rw.read_documents(path, columns=columns).items.to_list() == [item]
    assert ("item=comment" in remark()) == (item == 0)


@pytest.mark.parametrize(
    "content", ["0 qid:1 1:-inf\n1 qid:1 1:1e99\n", "qid,label,x\n1,0,-Infinity\n1,1,1e99\n"]
)
def test_an_infinite_value_is_the_lowest_or_highest(content, saved, remark):
    largest = np.finfo(np.float32).max
    assert rw.read_documents(saved(content)).values.ravel().tolist() == [-largest, largest]
    assert "2 infinite values" in remark()


def test_six_places_are_read_as_python_reads_them(saved):
    random = np.random.default_rng(0)
    words = [f"{x:f}" for x in random.normal(size=300) * 10.0 ** random.integers(-6, 12, 300)]
    words += [".123456", "1.12345", "1.1234567", "1.123456e2", "99999999.999999", "1.000000"]
    rows = "".join(f"0 qid:1 1:{word} 2:{word}\n" for word in words)
    wanted = np.float32([[float(word)] * 2 for word in words])
    np.testing.assert_array_equal(rw.read_letor(saved(rows)).values, wanted)
    with pytest.raises(rw.RankwiseError, match="not a number"):
        rw.read_letor(saved("0 qid:1 1:0.12345: 2:0.123456\n"))


@pytest.fixture
def wide(saved):
    random, lines = np.random.default_rng(0), []
    for row in range(600):
        grade = random.integers(3)
        rare = np.sort(random.choice(4000, 8, replace=False)) + 2
        cells = " ".join(f"{number}:{random.integers(1, 9)}" for number in rare)
        lines.append(f"{grade} qid:{row // 10} 1:{grade + random.normal():.3f} {cells}\n")
    return saved("".join(lines)), saved("".join(lines[:400]), "start")


@pytest.mark.parametrize(
    "model", [rw.RankSVM(scaling="linear"), rw.LambdaMART(trees=5, feature_share=1)], ids=str
)
def test_sparse_rows_give_the_dense_models_scores_and_stay_sparse(model, wide):
    from sklearn.datasets import load_svmlight_file

    sparse, start = map(rw.read_letor, wide)
    values, grade, query = load_svmlight_file(wide[0], dtype="float32", query_id=True)
    full = values.toarray()[:, values.getnnz(axis=0) > 0]
    dense = rw.Documents.from_arrays(full, query, grade)
    expected = model.fit(dense).score(dense)
    model.fit(sparse)
    np.testing.assert_allclose(model.score(sparse), expected, atol=1e-3)
    np.testing.assert_allclose(model.score(start), expected[:400], atol=1e-3)
    assert model.saw(start).all()
    assert "_values" not in vars(sparse) and (sparse.values == full).all()
