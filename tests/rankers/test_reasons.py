import numpy as np

import rankwise as rw


def rows():
    rng = np.random.default_rng(0)
    bm25, price, kind = rng.random(600), rng.random(600), rng.choice(["book", "mug"], 600)
    grade = np.digitize(bm25 - price + (kind == "mug"), [0.3, 1])
    features = {"bm25": bm25, "=price": price, "kind": kind, "noise": rng.random(600)}
    return rw.Documents.from_frame(
        {"query": np.arange(600) // 10, "grade": grade} | features, categorical="kind"
    )


def test_a_search_model_names_the_features_that_raised_each_document():
    posted = {
        "query": [1] * 4,
        "item": list("abcd"),
        "bm25": [0.9, 0.2, 0.2, 0.2],
        "=price": [0.8, 0.1, 0.8, 0.8],
        "kind": ["book", "book", "mug", "book"],
        "noise": [0.5] * 4,
    }
    model = rw.RankSVM(c=1).fit(rows())
    frame = model.rank(posted, explain=True).to_frame()
    assert dict(frame.select("item", "because").rows()) == {
        "a": "high bm25 (0.9)",
        "b": "low =price (0.1)",
        "c": "has kind mug",
        "d": "fills the list",
    }
    assert model.rank(posted, pin={"d": 1}, explain=True).because[0] == "pinned"


def test_reasons_change_no_list_and_do_not_depend_on_other_queries():
    documents = rows()
    model = rw.LambdaMART(trees=20, min_leaf=5).fit(documents)
    run = model.rank(documents, 3, explain=True)
    assert run.item.tolist() == model.rank(documents, 3).item.tolist()
    alone = model.rank(documents.take(np.array([7])), 3, explain=True)
    assert alone.because.tolist() == run.because[21:24].tolist()
    assert sum("bm25" in text for text in run.because) > 3 * sum("noise" in t for t in run.because)
