"""Writing a model for the system that serves it."""

import re
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from rankwise.core.errors import SettingError, require_choice
from rankwise.core.progress import note
from rankwise.core.types import Frame, PathLike
from rankwise.data.log.interactions import Interactions
from rankwise.data.tables.columns import some
from rankwise.formats import elasticsearch, lightgbm, ranklib, solr, xgboost
from rankwise.formats.diverse import search_advice
from rankwise.formats.loading import ranking_model
from rankwise.formats.portable import Request
from rankwise.io.atomic import atomic_path, check_output, write_text, writing
from rankwise.io.writers import write_to
from rankwise.model.base import Model
from rankwise.pipeline.pipeline import pipeline_of
from rankwise.rankers import Ranker

# Each has a `write_trees` and a `write_linear`.
_WRITERS = {
    "ranklib": ranklib,
    "elasticsearch": elasticsearch,
    "opensearch": elasticsearch,
    "solr": solr,
    "lightgbm": lightgbm,
    "xgboost": xgboost,
}
_VERSIONS = {
    "opensearch": (r"([0-9]{1,3})\.([0-9]{1,3})(?:\.[0-9]+)*", "a version such as 3.5"),
    "elasticsearch": (r"v?(1)\.([0-9]{1,3})\.([0-9]{1,3})(?:-.*)?", "the plugin's, such as 1.5.9"),
}
FORMATS = ["vectors", *_WRITERS]
VECTOR_FILES = ["users.parquet", "items.parquet"]


def export(
    model: Model,
    path: PathLike,
    *,
    to: str,
    name: str | None = None,
    data: Interactions | Frame | None = None,
    engine_version: str | None = None,
    missing_as_zero: bool = False,
) -> None:
    """Write a ranker for a search engine or another tool, or a recommender's vectors for an index.

    Args:
        model: A fitted model.
        path: The file to write, or for `vectors` the folder for users.parquet and items.parquet.
        to: vectors, ranklib, elasticsearch, opensearch, solr, lightgbm or xgboost.
        name: The model's name in Elasticsearch, OpenSearch or Solr. By default, the file's.
        data: For `vectors`, new events as in `rank`, whose users are the ones written.
        engine_version: OpenSearch's version, such as "3.5", or that of Elasticsearch's plugin.
        missing_as_zero: Export even where the system would read a missing value as 0, and the
            model does not.
    """
    require_choice("format", to, FORMATS)
    if not isinstance(model, Model):
        raise SettingError(f"export needs a model, not {model!r}. Open a file with load first.")
    model.require_fitted()
    if data is not None and to != "vectors":
        raise SettingError(f"An export to {to} has no use for data. Leave it out.")
    request = Request(to, name or Path(path).stem, _version(engine_version, to), missing_as_zero)
    check_output(path, folder=to == "vectors")
    inner: Any = ranking_model(model)
    if inner.serves == "queries":
        raise SettingError(
            "This model's features come from its own index, which no other system has. Serve it, "
            "and post your engine's hits to /search."
        )
    if inner.serves == "users":
        if to != "vectors":
            raise SettingError(f"A recommender has no form in {to}. Export it with --to vectors.")
        _write_vectors(Path(path), *inner.vectors(data))
    elif to == "vectors":
        raise SettingError(
            "A search model has no vectors. Export it to ranklib, elasticsearch or solr."
        )
    elif pipeline_of(inner).reranker is not None:
        advice = search_advice(inner, request)
        write_text(path, _ranker_text(inner.model_, request))
        note(advice)
    else:
        write_text(path, _ranker_text(inner, request))
    if inner is not model:
        note("The forecaster has no form there. Keep the model file for forecasts.")


def _version(text: str | None, to: str) -> tuple[int, ...] | None:
    if text is None:
        return None
    if to not in _VERSIONS:
        raise SettingError(f"An export to {to} has no use for --engine-version. Leave it out.")
    pattern, example = _VERSIONS[to]
    found = re.fullmatch(pattern, str(text).strip())
    if found is None:
        raise SettingError(f"--engine-version takes {example}, not {text!r}.")
    return tuple(map(int, found.groups()))


def _ranker_text(model: Ranker, request: Request) -> str:
    to, form = request.to, model.form_for(request.to)
    if model.features_.categories and (to, form) != ("lightgbm", "trees"):
        raise SettingError(
            f"This model has categorical features ({some(model.features_.categorical)}), and its "
            f"form in {to} takes only numbers. Train with a 0/1 column for each category, export "
            "lambdamart with --to lightgbm, or use rankwise serve."
        )
    if _WRITERS[to] in (elasticsearch, solr) and model.features_.nameless:
        note(
            f"{to} finds features by name, and these are named by their numbers. For other "
            "names, train with --feature-names."
        )
    write = _WRITERS[to].write_trees if form == "trees" else _WRITERS[to].write_linear
    return str(write(model, request))


def _write_vectors(folder: Path, users: Frame, items: Frame) -> None:
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
    # Vectors from two fits do not mix, so neither file is replaced until both are written.
    with ExitStack() as both:
        for file, frame in zip(VECTOR_FILES, (users, items), strict=True):
            check_output(folder / file)
            with both.enter_context(atomic_path(folder / file)).open("wb") as stream:
                write_to(stream, frame, ".parquet")
    note(
        f"Wrote {len(users):,} users and {len(items):,} items, each with "
        f"{len(items['vector'][0]):,} numbers. Search by inner product, and leave out seen items."
    )
