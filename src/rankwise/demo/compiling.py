"""Compiling the kernels ahead of time, by running every kind of job on a little made-up data."""

import tempfile
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

import rankwise as rw
from rankwise.core.progress import muted, note, track
from rankwise.diversity import METHODS
from rankwise.sources import Recommender
from rankwise.stack import RECOMMENDERS
from rankwise.synthetic.documents import generate_documents
from rankwise.synthetic.searches import generate_searches
from rankwise.synthetic.shop import generate_shop

_ACCURACY = [
    "ndcg@5",
    "map",
    "p@5",
    "recall@5",
    "rr",
    "err@5",
    "success@5",
    "rprec",
    "rbp",
    "bpref",
]
_DISTANCES = ["ild@5", "eild@5", "epd@5"]


def compile_kernels() -> None:
    """Fill this processor's cache of kernels, beside the package or in NUMBA_CACHE_DIR."""
    with tempfile.TemporaryDirectory() as folder:
        jobs = list(_jobs(Path(folder)))
        for name, job in track(jobs, "Compiling"):
            note(f"Compiling {name}.")
            with muted(), warnings.catch_warnings(action="ignore", category=rw.RankwiseWarning):
                job()
    note("The kernels are compiled and cached.")


def _jobs(folder: Path) -> Iterator[tuple[str, Callable[[], object]]]:
    log, products = generate_shop(users=300, items=80, events=6000)
    data, items = rw.Interactions.from_frame(log), rw.Items.from_frame(products, group="brand")
    use = partial(_use, data=data, items=items, path=folder / "model.rw")
    for name, kind in RECOMMENDERS.items():
        if kind.argument is None:
            yield name, partial(use, kind())
    yield "stack for a horizon", partial(use, rw.Stack(horizon="28d", repeats=True, new_items=True))
    for method in METHODS:
        yield method, partial(use, rw.Diversified(rw.RankALS(factors=8), method, gain=0.01, n=5))
    yield "measures", partial(_measure, data, items)
    yield "forecasts for users", partial(_forecast_users, data)
    yield "search rankers and their forecasts", partial(_search, folder / "documents.txt")
    yield "search from text", partial(_search_text, folder / "text.rw")


def _use(model: Recommender, *, data: rw.Interactions, items: rw.Items, path: Path) -> None:
    model.fit(data, items=items).save(path)
    some = model.pipeline_.stage.catalogue.to_list()[:2]
    events = {"user": ["new"], "item": some[:1]}
    for mapped in (False, True):  # the server maps its arrays, and kernels see those as a new type
        opened = rw.load(path, mapped=mapped)
        assert isinstance(opened, Recommender)
        opened.rank(n=5, users=data.users.to_list()[:2], explain=True)
        opened.rank(events, n=5, exclude=some, max_per_group=2, min_distance=0.1)
        opened.similar(some, n=5)


def _measure(data: rw.Interactions, items: rw.Items) -> None:
    train, test = data.split()
    runs = {str(factors): rw.IALS(factors=factors).fit(train).rank() for factors in (8, 40)}
    rw.evaluate(test, runs, _ACCURACY + _DISTANCES, items=items, history=train).significance()
    rw.fuse(list(runs.values()))
    rw.learn_fusion(list(runs.values()), test)
    vectors = rw.Items.from_vectors(np.random.default_rng(0).random((len(items), 4)), items.ids)
    rw.evaluate(test, runs, _DISTANCES, items=vectors, history=train)


def _forecast_users(data: rw.Interactions) -> None:
    for horizon in (None, "28d"):
        rw.Forecaster(rw.IALS(factors=8, horizon=horizon)).fit(data).predict()


def _search_text(path: Path) -> None:
    documents, queries, judgments = generate_searches(60, 20)
    rw.train(judgments, out=path, documents=documents, queries=queries, card=False)
    for mapped in (False, True):
        opened = rw.load(path, mapped=mapped)
        assert isinstance(opened, rw.TextSearch)
        opened.rank("red mug", explain=True)


def _search(path: Path) -> None:
    rw.write(generate_documents(queries=60, features=4, length=9)[0], path)
    documents = rw.read_letor(path)
    for ranker in (rw.RankSVM(), rw.LambdaMART(trees=5)):
        rw.Forecaster(ranker).fit(documents).predict(documents)
