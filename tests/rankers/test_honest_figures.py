"""No figure gains from the order of a file's rows, or from queries that a model has learned."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import rankwise as rw
from rankwise.core.errors import InputError
from tests.rankers.samples import planted


def by_grade(frame, best_first=True):
    return frame.sort("query", "grade", descending=[False, best_first], maintain_order=True)


def ndcg(truth, run, **options):
    return rw.evaluate(truth, run, "ndcg@10", **options)["ndcg@10"]


@pytest.mark.parametrize("ids", ["none", "in order of grade"])
def test_a_model_that_knows_nothing_scores_as_chance_on_a_file_sorted_by_grade(ids):
    frame = by_grade(planted(queries=400).to_frame()).select("query", "grade", flat=pl.lit(0.0))
    data = rw.Documents.from_frame(frame if ids == "none" else frame.with_row_index("item"))
    chance = ndcg(data, data.ranked_by(np.random.default_rng(0).random(len(data.item))))
    run = rw.ColumnRanker(column="flat").fit(data).rank(data)
    as_scores = data.to_frame().select("query", "item", score="flat")
    assert ndcg(data, run) == ndcg(data, as_scores) == pytest.approx(chance, abs=0.03)

    in_file_order = rw.ColumnRanker(column="flat", ties="file").fit(data).rank(data)
    assert ndcg(data, run, convention="ranklib") == ndcg(data, in_file_order) > chance + 0.2


def test_the_order_of_rows_changes_neither_the_lists_nor_when_trees_stop():
    frame = planted(seed=1).to_frame()
    orders = by_grade(frame), by_grade(frame, best_first=False)
    first, second = (rw.LambdaMART(patience=10).fit(planted(), valid=rows) for rows in orders)
    assert len(first.trees_) == len(second.trees_) > 1
    stump = rw.LambdaMART(trees=1).fit(planted())
    assert stump.rank(orders[0]).to_frame().equals(stump.rank(orders[1]).to_frame())


def test_trec_ties_scores_that_single_precision_cannot_part():
    truth = {"query": [1], "item": ["b"], "grade": [1]}
    run = pl.DataFrame({"query": [1, 1], "item": ["a", "b"], "score": [1 + 1e-9, 1.0]})
    assert rw.evaluate(truth, run, "p@1", convention="trec")["p@1"] == 1
    assert rw.evaluate(truth, run, "p@1")["p@1"] == 0


def test_validation_leaves_out_the_queries_of_training():
    train, other = planted(), replace(planted(seed=1), queries=planted().queries)
    renamed = train.to_frame().with_columns(pl.col("query") + 1000)
    for copied in (train, renamed, train.to_frame().gather_every(2)):
        with pytest.raises(InputError, match="Every query of --valid is in the training"):
            rw.LambdaMART().fit(train, valid=copied)
    with pytest.warns(rw.RankwiseWarning, match="Not validating on 40 queries"):
        mixed = rw.LambdaMART(patience=10).fit(train, valid=pl.concat([other.to_frame(), renamed]))
    assert len(mixed.trees_) == len(rw.LambdaMART(patience=10).fit(train, valid=other).trees_)


def test_a_learned_fusion_measures_what_its_summary_says():
    data, rng = planted(), np.random.default_rng(0)
    runs = {name: data.ranked_by(rng.random(len(data.item))) for name in "abcdef"}
    truth = replace(data, grade=rng.permutation(data.grade)).take(np.arange(30))
    learned = rw.learn_fusion(runs, truth)
    assert ndcg(truth, learned.run) == learned.comparison["fused, cross-validated", "ndcg@10"]
    refitted = rw.fuse(runs, "wsum", weights=learned.weights)
    assert ndcg(truth, refitted) > ndcg(truth, learned.run)
    assert all(learned.run[query] == refitted[query] for query in data.queries.to_list()[30:])
