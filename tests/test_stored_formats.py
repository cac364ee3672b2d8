"""Model files from each format, which every later release must open to the same answers.

A folder of them is written once, by `python -m tests.test_stored_formats`, and never again.
"""

import json
import subprocess
import sys
import tempfile
from contextlib import chdir
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import rankwise as rw
from rankwise.core.stored import Stored
from rankwise.data.catalogue.encoder import EncodedText, Encoder
from rankwise.diversity import RERANKERS
from rankwise.forecast.methods import METHODS
from rankwise.io.container import FORMAT_VERSION, read_container
from rankwise.research.thesis import NETWORKS
from tests.logs import readers, shoppers

HERE = Path(__file__).parent
FILES = sorted(HERE.glob("format-*/*.rw"))

EVENTS = {"user": ["new"] * 3 + ["u1"], "item": [1, 2, 5, 9]}
ROWS = np.array([[np.sin(7 * row), np.cos(3 * row), row % 5] for row in range(12)])
DOCUMENTS = rw.Documents.from_arrays(ROWS, np.arange(12) // 6)


def answers(model):
    inner = model.model_ if isinstance(model, rw.Forecaster) else model
    if inner is None:
        return {"forecasts": model.predict(DOCUMENTS.ranked_by(ROWS[:, 0]))["forecast"].to_list()}
    if inner.serves == "queries":
        run, table = model.rank(["red mug", "couch"], 3), model.predict(["red mug", "couch"])
        return {"items": run.item.tolist(), "scores": [*run.score, *table["forecast"]]}
    on_users = inner.serves == "users"
    runs = (
        [model.rank(n=3, users=["u0", "u2"]), model.rank(EVENTS, n=3)]
        if on_users
        else [model.rank(DOCUMENTS)]
    )
    found = {
        "items": [item for run in runs for item in run.to_frame()["item"]],
        "scores": [score for run in runs for score in run.score.tolist()],
    }
    if model is not inner:
        table = model.predict(EVENTS if on_users else DOCUMENTS, below=0.5)
        found["forecasts"] = table.drop("query", "measure").to_numpy().ravel().tolist()
    return found


@pytest.mark.filterwarnings("ignore::rankwise.RankwiseWarning")
@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_an_old_file_gives_its_old_answers(path):
    expected = json.loads(path.with_name("answers.json").read_text())[path.stem]
    assert answers(rw.load(path)) == {k: pytest.approx(v, abs=1e-4) for k, v in expected.items()}


@pytest.mark.parametrize(
    "name", ["format-1/stack", "format-2/stack", "format-2/stack-for-a-horizon"]
)
def test_parts_that_are_imported_late_open_in_a_fresh_process(name):
    path = HERE / f"{name}.rw"
    code = "import sys, rankwise; print(rankwise.load(sys.argv[1]).rank(n=3, users=['u0'])['u0'])"
    printed = subprocess.run([sys.executable, "-c", code, path], capture_output=True, text=True)
    assert printed.stdout.strip() == str(rw.load(path).rank(n=3, users=["u0"])["u0"])


def test_a_format_1_model_leaves_similar_items_plain_however_often_it_is_saved(tmp_path):
    model = rw.load(HERE / "format-1/msd.rw").with_strength(5)
    model.save(tmp_path / "again.rw")
    plain = model.model_.similar(n=3).item.tolist()
    assert model.similar(n=3).item.tolist() == plain
    assert rw.load(tmp_path / "again.rw").similar(n=3).item.tolist() == plain


def test_every_kind_of_part_is_in_some_file():
    stored = "".join(json.dumps(read_container(path)[0]) for path in FILES)
    own = [kind for kind, part in Stored.kinds.items() if part.__module__.startswith("rankwise")]
    own = [kind for kind in own if not kind.startswith("format-")]  # only a migration makes them
    own.remove("custom")  # it holds a user's code, and refuses to be saved
    assert [kind for kind in own if f'"kind": "{kind}"' not in stored] == []


def small_models(folder):
    from rankwise.synthetic.documents import generate_documents
    from rankwise.synthetic.ratings import generate_ratings
    from rankwise.synthetic.searches import generate_searches

    def shop(users, ratings):
        rows, films = generate_ratings(users, 30, ratings)
        return rows.with_columns(user=pl.format("u{}", pl.col("user") - 1)), films

    (ratings, films), documents = shop(24, 200), generate_documents(14, 3, length=6)[0]
    likes, few = rw.Interactions.from_frame(ratings, min_rating=3, weight="rating"), {"factors": 3}
    vectors = rw.Items.from_vectors(np.random.default_rng(0).random((31, 3)))
    for model in (rw.Popular(), rw.RankALS(**few), rw.IALS(**few), rw.EASE()):
        yield model.kind, model.fit(likes, items=films)
    yield "stack", rw.Stack(**few).fit(shop(220, 2400)[0], items=films)
    untimed = shop(220, 2400)[0].drop("timestamp")
    yield "stack-with-no-horizon", rw.Stack(trees=3, **few).fit(untimed, items=films)
    for method, strength, items in [
        ("msd", 0.1, films),
        ("tilt", 1, vectors),
        ("plapdq-min", 1e-3, films),
    ]:
        yield (
            method,
            rw.Diversified(rw.RankALS(**few), method, strength=strength, n=3).fit(
                ratings, items=items
            ),
        )
    for model in (
        rw.RankSVM(),
        rw.LambdaMART(trees=2),
        rw.RankNet(width=3),
        rw.ColumnRanker(column=2),
    ):
        yield model.kind, model.fit(documents)
    for system, ranker in [("linear", rw.RankSVM()), ("trees", rw.LambdaMART(trees=2))]:
        rw.export(ranker.fit(documents), folder / "exported.txt", to="ranklib")
        yield f"imported-{system}", rw.load(folder / "exported.txt")
        (folder / "exported.txt").unlink()
    for name in METHODS:
        settings = (
            {"width": 2, "width2": 2, "width3": 2, "documents": 3} if name in NETWORKS else {}
        )
        settings |= {"trees": 2, "draws": 2} if name == "blend" else {}
        ranker = rw.ColumnRanker(column=1)
        yield (
            f"forecast-{name}",
            rw.Forecaster(ranker, method=name, method_settings=settings).fit(documents),
        )
    yield "forecast-users", rw.Forecaster(rw.Popular(), method="nqc").fit(ratings)
    run = documents.ranked_by(documents.values[:, 0])
    yield "forecast-run", rw.Forecaster(method="wig").fit(run=run, truth=documents.to_judgments())
    products, queries, truth = generate_searches(40, 14)
    few_trees = {"set": {"trees": 3}, "forecast": "ndcg@10", "forecaster": "nqc"}
    yield "text", rw.train(truth, documents=products, queries=queries, **few_trees)
    encoded = replace(vectors, encoded=EncodedText(Encoder("small", "0" * 64), ["title"]))
    yield "encoded-items", rw.Popular().fit(likes, items=encoded)
    styles = films.with_columns(style=pl.col("item") // 2 * 2, price=pl.col("item") / 2)
    yield "variants", rw.train(ratings, model="popular", items=styles, parent="style", card=False)
    yield "with-chances", rw.train(generate_documents(40, 3, length=6)[0], model="ranksvm")
    yield from shop_models(folder)
    yield from search_models(documents, films)


def shop_models(folder):
    from rankwise.synthetic.shop import generate_shop

    log, products = generate_shop(users=90, items=24, events=1500, days=90)
    log = log.with_columns(user=pl.format("u{}", pl.col("user") - 1))
    events = rw.Interactions.from_frame(log, events="view=1,cart=3,purchase=10", hide="purchase")
    items, few = rw.Items.from_frame(products, text="title"), {"factors": 3}
    for model in (rw.Trending(), rw.Sequential(), rw.Content(new_items=True)):
        yield model.kind, model.fit(events, items=items)
    stack = rw.Stack(horizon="14d", repeats=True, new_items=True, trees=3, **few)
    yield (
        "stack-with-a-card",
        rw.train(
            shoppers(users=60, visits=6).with_columns(
                user=pl.format("u{}", "user"), item=pl.col("item") % 40
            ),
            set={"trees": 2, **few},
        ),
    )
    news = readers(users=120, visits=5, days=3).with_columns(user=pl.format("u{}", "user"))
    yield "stack-for-news", rw.Stack(trees=2, **few).fit(news)
    yield "itemknn", rw.ItemKNN().fit(log.drop("time"))
    yield "stack-for-a-horizon", stack.fit(log, items=items)
    again, small = rw.Again(horizon="14d"), {"trees": 2, "draws": 2}
    yield "forecast-again", rw.Forecaster(again, method_settings=small).fit(log)
    printed = rw.RankALS(item_step="printed", **few).fit(log, items=products)
    yield "rankals-printed", printed
    for method in RERANKERS:
        yield f"{method}-by-gain", rw.Diversified.around(printed, method, gain=0.02, n=3)
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        rw.export(printed, "vectors", to="vectors")
        imported = rw.ImportedVectors("vectors").fit(log)
    yield "vectors", imported


def search_models(documents, films):
    yield (
        "diversified-ranker",
        rw.Diversified(rw.RankSVM(), strength=0.2, n=3).fit(documents, items=films),
    )
    diverse = rw.Diversified(rw.RankSVM(), strength=0.2, n=3)
    yield "forecast-diverse", rw.Forecaster(diverse, method="wig").fit(documents, items=films)
    rng = np.random.default_rng(0)
    kind = rng.integers(5, size=600)
    rows = {
        "query": np.arange(600) // 6,
        "grade": kind % 2,
        "1": rng.random(600),
        "2": rng.random(600),
        "3": kind,
    }
    graded = rw.Documents.from_frame(rows, categorical="3")
    yield "categorical", rw.LambdaMART(trees=2, monotone={"1": "up"}).fit(graded)


if __name__ == "__main__":
    folder, expected = HERE / f"format-{FORMAT_VERSION}", {}
    folder.mkdir()
    for name, model in small_models(folder):
        model.save(folder / f"{name}.rw")
        expected[name] = answers(model)
    lines = (f"{json.dumps(name)}: {json.dumps(found)}" for name, found in expected.items())
    (folder / "answers.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
