"""Each convention against the tool that it is named for."""

from dataclasses import replace

import numpy as np
import pytest

from rankwise.io.readers import read_judgments, read_letor, read_run
from rankwise.measures.accuracy import per_query
from rankwise.measures.evaluation import evaluate
from rankwise.synthetic.documents import generate_documents
from tests.measures.builders import run_of, truth_of


def trec_names(rel):
    level = f"(rel={rel})"
    names = {"map": f"map{level}", "recip_rank": f"rr{level}", "ndcg": "ndcg", "set_P": f"p{level}"}
    for k in (5, 10, 20, 100, 1000):
        names |= {f"P_{k}": f"p{level}@{k}", f"recall_{k}": f"recall{level}@{k}"}
        names |= {f"ndcg_cut_{k}": f"ndcg@{k}", f"map_cut_{k}": f"map{level}@{k}"}
    names |= {f"success_{k}": f"success{level}@{k}" for k in (1, 5, 10)}
    return names | {"Rprec": f"rprec{level}", "bpref": f"bpref{level}", "rbp": "rbp"}


@pytest.mark.parametrize(
    ("output", "qrels", "results", "rel", "convention"),
    [
        ("out.test.aq", "qrels.test", "results.test", 1, "trec"),
        ("out.test.aql", "qrels.rel_level", "results.test", 2, "trec"),
        ("out.test.aqc", "qrels.test", "results.trunc", 1, "default"),
    ],
)
def test_trec_evals_stored_outputs(shared, output, qrels, results, rel, convention):
    folder, names = shared / "data/trec_eval", trec_names(rel)
    if convention == "trec":  # with -c, it finds nothing unjudged for a query with no list
        names |= {f"unj_{k}": f"judged@{k}" for k in (5, 10, 20)}
    else:
        names["rbp"] = "rbp(p=0.9)"
    rows = [line.split() for line in (folder / output).read_text().splitlines()]
    stored = {(query, names[name]): float(value) for name, query, value in rows if name in names}
    truth, run = read_judgments(folder / qrels), read_run(folder / results)
    comparison = evaluate(truth, run, names.values(), convention=convention)
    found = {(str(q), text): value for _, q, text, value in comparison.per_query().iter_rows()}
    found |= {("all", text): comparison[text] for text in names.values()}
    stored |= {key: 1 - value for key, value in stored.items() if key[1].startswith("judged")}
    assert len(stored) == 4 * len(names)
    assert found == pytest.approx(stored, abs=5.1e-5)


def test_trec_puts_tied_items_in_falling_order_of_their_text():
    run = run_of({"a": [5, 10, 9, 100, 7], "b": [1, 2]})
    tied = replace(run, score=np.array([3.0, 2, 2, 2, 1, 1, 1]))
    truth = truth_of({"a": {10: 1}, "b": {1: 1}})
    assert per_query("rr", tied, truth, "trec")[:, 0].tolist() == [1 / 4, 1 / 2]
    assert per_query("rr", tied, truth)[:, 0].tolist() == [1 / 2, 1]


def test_ranklibs_stored_values(shared):
    folder = shared / "data/ranklib"
    documents = read_letor(shared / "data/MQ2008/S5.txt.gz")
    pairs = (folder / "f1.ca").read_text().strip().splitlines()[-1].split()
    weight = {int(pair.split(":")[0]): float(pair.split(":")[1]) for pair in pairs}
    run = documents.ranked_by(documents.values @ [weight[n] for n in documents.features.numbers])
    rows = [line.split() for line in (folder / "f1.ca.ndcg.txt").read_text().splitlines()]
    comparison = evaluate(documents, run, "ndcg@10", convention="ranklib")
    found = {str(query): value for _, query, _, value in comparison.per_query().iter_rows()}
    found["all"] = comparison["ndcg@10"]
    assert found == pytest.approx({query: float(value) for _, query, value in rows}, abs=1e-9)


def test_lightgbms_own_values_with_ties_and_nothing_relevant():
    import lightgbm

    documents, _ = generate_documents(queries=25, features=4, length=12)
    grade = documents.grade.copy()
    grade[: documents.offsets[2]] = 0
    documents = replace(documents, grade=grade)
    settings = {"objective": "lambdarank", "metric": ["ndcg", "map"], "eval_at": [3, 10]}
    settings |= {"num_leaves": 3, "min_data_in_leaf": 5, "verbose": -1, "num_threads": 1}
    train = lightgbm.Dataset(documents.values, grade, group=np.diff(documents.offsets))
    alone = [documents.take(np.array([query])) for query in range(len(documents))]
    sets = [train.create_valid(one.values, one.grade, group=[len(one.grade)]) for one in alone]
    booster = lightgbm.train(settings, train, 2, valid_sets=sets)
    score = booster.predict(documents.values)
    assert len(np.unique(score)) < 10
    texts = ["ndcg@3", "ndcg@10", "map@3", "map@10"]
    found = per_query(texts, documents.ranked_by(score), documents.to_judgments(), "lightgbm")
    theirs = [[booster.best_score[f"valid_{q}"][text] for text in texts] for q in range(25)]
    assert found == pytest.approx(np.array(theirs), abs=1e-6)


def test_letors_published_row_for_ranking_svm(shared):
    """LETOR stores no lists, but its table shows the fall past rank 8 and the equal first ranks."""
    from rankwise.rankers import RankSVM

    part = [shared / f"data/MQ2008/S{number}.txt.gz" for number in range(1, 6)]
    test = read_letor(part[4])
    run = RankSVM().fit(read_letor(part[:3]), valid=read_letor(part[3])).rank(test)
    lines = (shared / "data/MQ2008/published-ranksvm.txt").read_text().splitlines()
    ndcg, precision = ([float(cell) for cell in lines[row].split()[1:]] for row in (5, 13))
    published = {f"ndcg@{k}": ndcg[k - 1] for k in (5, 8, 9, 10)}
    published |= {"p@5": precision[4], "p@10": precision[9], "map": precision[10]}
    comparison = evaluate(test, run, published, convention="letor")
    assert {text: comparison[text] for text in published} == pytest.approx(published, abs=0.012)
