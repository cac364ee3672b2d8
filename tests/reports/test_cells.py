import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from rankwise.reports.cells import Cells
from rankwise.synthetic.documents import generate_documents
from rankwise.tuning.journal import fingerprint
from tests.twins import random_items

CALLS = []


def scale(data, *, by, threads=None):
    CALLS.append(by)
    if by < 0:
        raise KeyboardInterrupt
    return {"scaled": data * by, "pair": (by, np.float64(0.5)), "ids": pl.Series(["007"])}


@pytest.fixture(autouse=True)
def fresh_calls():
    CALLS.clear()


def test_an_interrupted_study_does_only_what_is_left(tmp_path):
    with pytest.raises(KeyboardInterrupt):
        Cells(tmp_path, np.arange(3)).run(scale, [{"by": 2}, {"by": -1}, {"by": 3}])
    resumed, fresh = Cells(tmp_path, np.arange(3)).run(scale, [{"by": 2, "threads": 2}, {"by": 3}])
    assert CALLS == [2, -1, 3]
    assert (resumed["scaled"].tolist(), fresh["scaled"].tolist()) == ([0, 2, 4], [0, 3, 6])
    assert (resumed["pair"], fresh["pair"]) == ([2, 0.5], [3, 0.5])
    assert resumed["ids"].to_list() == ["007"]


def test_changed_data_finds_no_old_cell(tmp_path):
    Cells(tmp_path, np.array([1, 2])).run(scale, [{"by": 2}])
    [result] = Cells(tmp_path, np.array([1, 3])).run(scale, [{"by": 2}])
    assert result["scaled"].tolist() == [2, 6]


def total(documents):
    return {"total": float(documents.values.sum())}


def test_documents_that_differ_only_in_their_features_find_no_old_cell(tmp_path):
    documents = generate_documents(5, 3)[0]
    [first] = Cells(tmp_path, documents).run(total, [{}])
    [second] = Cells(tmp_path, replace(documents, values=2 * documents.values)).run(total, [{}])
    assert second["total"] == 2 * first["total"] != 0


def test_a_damaged_cell_is_run_again(tmp_path):
    Cells(tmp_path, np.arange(3)).run(scale, [{"by": 2}])
    [path] = tmp_path.iterdir()
    path.write_bytes(path.read_bytes()[:-3])
    [result] = Cells(tmp_path, np.arange(3)).run(scale, [{"by": 2}])
    assert (CALLS, result["scaled"].tolist()) == ([2, 2], [0, 2, 4])


def test_other_processes_give_results_in_order_and_they_are_kept(tmp_path):
    cells = [{"by": by} for by in (3, 1, 2)]
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as executor:
        results = Cells(tmp_path, np.ones(1), executor).run(scale, cells)
    assert [result["scaled"][0] for result in results] == [3, 1, 2]
    Cells(tmp_path, np.ones(1)).run(scale, cells)
    assert not CALLS


def test_a_fingerprint_follows_content_alone():
    items = random_items(20)[0]
    assert fingerprint(items) == fingerprint(random_items(20)[0])
    chunked = pl.concat([pl.Series(["a"]), pl.Series(["b"])], rechunk=False)
    assert fingerprint(chunked) == fingerprint(pl.Series("named", ["a", "b"]))
    different = [
        *(items, random_items(20, seed=1)[0], replace(items, distance="jaccard")),
        *(["ab", "c"], ["a", "bc"], [["a"], "bc"], 1, "1", None),
        *(np.zeros((2, 3)), np.zeros((3, 2)), np.zeros(0)),
        *(pl.Series([7]), pl.Series(["7"]), pl.Series(["7", ""]), pl.Series(["7", None])),
    ]
    assert len(set(map(fingerprint, different))) == len(different)
