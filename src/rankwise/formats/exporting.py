"""Writing a model for the system that serves it."""

from contextlib import ExitStack
from pathlib import Path

from rankwise.core.errors import OutputError, SettingError, require_choice
from rankwise.core.progress import note
from rankwise.core.types import Frame, PathLike
from rankwise.data.interactions import Interactions
from rankwise.formats.elasticsearch import write_elasticsearch
from rankwise.formats.loading import ranking_model
from rankwise.formats.ranklib import write_ranklib
from rankwise.formats.solr import write_solr
from rankwise.io.atomic import atomic_path, check_output, write_text
from rankwise.io.writers import write_to
from rankwise.model.base import Model
from rankwise.rankers.lambdamart import TreeRanker
from rankwise.rankers.ranksvm import LinearRanker
from rankwise.recommenders import Recommender

FORMATS = ["vectors", "ranklib", "elasticsearch", "opensearch", "solr"]
VECTOR_FILES = ["users.parquet", "items.parquet"]


def export(
    model: Model,
    path: PathLike,
    *,
    to: str,
    name: str | None = None,
    data: Interactions | Frame | None = None,
) -> None:
    """Write a ranker for a search engine, or a recommender's vectors for an index.

    `vectors` fills the folder `path` with users.parquet and items.parquet. Its users are those in
    `data`, if that is given, as in `rank`. `name` is the model's name in Elasticsearch, OpenSearch
    or Solr, and by default the file's.
    """
    require_choice("format", to, FORMATS)
    if not isinstance(model, Model):
        raise SettingError(f"export needs a model, not {model!r}. Open a file with load first.")
    model.require_fitted()
    if data is not None and to != "vectors":
        raise SettingError(f"An export to {to} has no use for data. Leave it out.")
    check_output(path, folder=to == "vectors")
    inner = ranking_model(model)
    if to == "vectors":
        _write_vectors(inner, Path(path), data)
    else:
        write_text(path, _ranker_text(inner, to, name or Path(path).stem))
    if inner is not model:
        note("The forecaster has no form there. Keep the model file for forecasts.")


def _ranker_text(model: Model, to: str, name: str) -> str:
    if isinstance(model, Recommender):
        raise SettingError(f"A recommender has no form in {to}. Export it with --to vectors.")
    if not isinstance(model, TreeRanker | LinearRanker):
        raise SettingError(
            f"A {model.kind} model cannot be exported to {to}, but lambdamart and ranksvm can. "
            "Train one of those, or use rankwise serve."
        )
    if to == "ranklib":
        return write_ranklib(model)
    if model.features_.names == [str(number) for number in model.features_.numbers or []]:
        note(
            f"{to} finds features by name, and these are named by their numbers. For other "
            "names, train with --feature-names."
        )
    return write_solr(model, name) if to == "solr" else write_elasticsearch(model, name)


def _write_vectors(model: Model, folder: Path, data: Interactions | Frame | None) -> None:
    if not isinstance(model, Recommender):
        raise SettingError(
            "A search model has no vectors. Export it to ranklib, elasticsearch or solr."
        )
    frames = model.vectors(data)
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise OutputError(f"Cannot make {folder}: {error.strerror}.") from error
    # Vectors from two fits do not mix, so neither file is replaced until both are written.
    with ExitStack() as both:
        for file, frame in zip(VECTOR_FILES, frames, strict=True):
            check_output(folder / file)
            with both.enter_context(atomic_path(folder / file)).open("wb") as stream:
                write_to(stream, frame, ".parquet")
    users, items = frames
    note(
        f"Wrote {len(users):,} users and {len(items):,} items, each with "
        f"{len(items['vector'][0]):,} numbers. Search by inner product, and leave out seen items."
    )
