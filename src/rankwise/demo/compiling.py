"""Compiling the kernels ahead of time, by running every kind of job on a little made-up data."""

import tempfile
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from rankwise.core.errors import RankwiseWarning
from rankwise.core.progress import muted, note, track
from rankwise.data.catalogue.items import Items
from rankwise.data.log.interactions import Interactions
from rankwise.diversity import METHODS, Diversified
from rankwise.forecast import Forecaster
from rankwise.formats.loading import load
from rankwise.fusion import fuse, learn_fusion
from rankwise.io.readers import read_letor
from rankwise.io.writers import write
from rankwise.measures.evaluation import evaluate
from rankwise.rankers import LambdaMART, RankSVM
from rankwise.recipe.training import train
from rankwise.sources import IALS, RankALS, Recommender
from rankwise.stack import RECOMMENDERS, Stack
from rankwise.synthetic.documents import generate_documents
from rankwise.synthetic.searches import generate_searches
from rankwise.synthetic.shop import generate_shop
from rankwise.text import TextSearch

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
            with muted(), warnings.catch_warnings(action="ignore", category=RankwiseWarning):
                job()
    note("The kernels are compiled and cached.")


def _jobs(folder: Path) -> Iterator[tuple[str, Callable[[], object]]]:
    log, products = generate_shop(users=300, items=80, events=6000)
    data, items = Interactions.from_frame(log), Items.from_frame(products, group="brand")
    use = partial(_use, data=data, items=items, path=folder / "model.rw")
    for name, kind in RECOMMENDERS.items():
        if kind.argument is None:
            yield name, partial(use, kind())
    yield "stack for a horizon", partial(use, Stack(horizon="28d", repeats=True, new_items=True))
    for method in METHODS:
        yield method, partial(use, Diversified(RankALS(factors=8), method, gain=0.01, n=5))
    yield "measures", partial(_measure, data, items)
    yield "forecasts for users", partial(_forecast_users, data)
    yield "search rankers and their forecasts", partial(_search, folder / "documents.txt")
    yield "search from text", partial(_search_text, folder / "text.rw")


def _use(model: Recommender, *, data: Interactions, items: Items, path: Path) -> None:
    model.fit(data, items=items).save(path)
    some = model.pipeline_.stage.catalogue.to_list()[:2]
    events = {"user": ["new"], "item": some[:1]}
    for mapped in (False, True):  # the server maps its arrays, and kernels see those as a new type
        opened = load(path, mapped=mapped)
        assert isinstance(opened, Recommender)
        opened.rank(n=5, users=data.users.to_list()[:2], explain=True)
        opened.rank(events, n=5, exclude=some, max_per_group=2, min_distance=0.1)
        opened.similar(some, n=5)


def _measure(data: Interactions, items: Items) -> None:
    train, test = data.split()
    runs = {str(factors): IALS(factors=factors).fit(train).rank() for factors in (8, 40)}
    evaluate(test, runs, _ACCURACY + _DISTANCES, items=items, history=train).significance()
    fuse(list(runs.values()))
    learn_fusion(list(runs.values()), test)
    vectors = np.random.default_rng(0).random((len(items), 4))
    evaluate(test, runs, _DISTANCES, items=Items.from_vectors(vectors, items.ids), history=train)


def _forecast_users(data: Interactions) -> None:
    for horizon in (None, "28d"):
        Forecaster(IALS(factors=8, horizon=horizon)).fit(data).predict()


def _search_text(path: Path) -> None:
    documents, queries, judgments = generate_searches(60, 20)
    train(judgments, out=path, documents=documents, queries=queries, card=False)
    for mapped in (False, True):
        opened = load(path, mapped=mapped)
        assert isinstance(opened, TextSearch)
        opened.rank("red mug", explain=True)


def _search(path: Path) -> None:
    write(generate_documents(queries=60, features=4, length=9)[0], path)
    documents = read_letor(path)
    for ranker in (RankSVM(), LambdaMART(trees=5)):
        Forecaster(ranker).fit(documents).predict(documents)
