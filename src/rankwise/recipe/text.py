"""Training search from text: reading its files, judging it beside BM25, and fitting it."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, cast

import numpy as np

from rankwise.card.text import TEXT_BASELINES, judge_text, ndcg_of_each
from rankwise.core.errors import InputError, RankwiseError, SettingError, collected_warnings, warn
from rankwise.core.progress import muted, note
from rankwise.core.types import Doubles
from rankwise.data.catalogue.encoder import Encoder
from rankwise.data.catalogue.overlays import merged
from rankwise.data.ids import Ids
from rankwise.data.judgments import Judgments
from rankwise.data.log.rhythm import FEWEST_USERS
from rankwise.data.splits import sample_rows
from rankwise.data.tables.table import counted
from rankwise.forecast.lists import require_enough
from rankwise.model.base import Model
from rankwise.pipeline.pipeline import pipeline_of
from rankwise.rankers import ColumnRanker, Ranker
from rankwise.recipe.comparison import Comparison
from rankwise.recipe.declaring import no_use
from rankwise.recipe.inputs import Inputs, paths_in
from rankwise.recipe.judging import NO_CARD, announced, final_card, may_give_way
from rankwise.recipe.settings import Recipe
from rankwise.text import TextSearch
from rankwise.text.corpus import Choices, Corpus
from rankwise.text.index.analysis import Analyzer
from rankwise.text.index.index import TextIndex
from rankwise.text.queries import Queries
from rankwise.text.reading import Beir, read_corpus, read_queries
from rankwise.text.retriever import Retriever
from rankwise.text.stage import TextStage
from rankwise.text.training import Judged, TextTraining, described

_NEED_JUDGMENTS = "queries", "run", "encoder", "valid", "tune", "forecast", "monotone"
_MOST_COMPARED = 1000  # queries
_LIKE_AN_ID = re.compile(r"[a-z]{0,8}[-_]?\d+|[\da-f-]{16,}", re.IGNORECASE)


def with_beir(data: Any, recipe: Recipe) -> tuple[Any, Recipe]:
    """Take a folder in BEIR's layout, as the data or as --documents, for the files in it."""
    beir = _beir(recipe.documents)
    if beir is not None:
        queries = beir.queries if recipe.queries is None and data is not None else recipe.queries
        recipe = replace(recipe, documents=beir.documents, queries=queries)
    beir = _beir(data)
    if beir is None:
        return data, recipe
    files: dict[str, Any] = {} if recipe.from_ is not None else {"documents": beir.documents}
    if beir.judgments is None:
        note("The folder has no qrels/train.tsv or dev.tsv, and its test is never learned from.")
    else:
        files["queries"] = beir.queries
    return beir.judgments, replace(recipe, **files | recipe.pick(*files))


def text_training(data: Any, recipe: Recipe) -> TextTraining:
    """Read the documents, queries and judgments, and index the documents."""
    if data is None:
        _refuse_without_judgments(recipe)
    analyzer = Analyzer.of(recipe.language)
    inputs = Inputs(replace(recipe, text=None, encoder=None))  # those are for the documents
    corpus = _corpus(recipe)
    judged = None if data is None else _judged(data, recipe, corpus.ids)
    valid = None if recipe.valid is None else _judged(recipe.valid, recipe, corpus.ids)
    run = None if recipe.run is None else inputs.run(recipe.run)
    encoder = None if recipe.encoder is None else Encoder.named(recipe.encoder)
    queries_have_vectors = judged is not None and judged.queries.vectors is not None
    if corpus.vectors is not None and encoder is None and not queries_have_vectors:
        note(
            "With no --encoder and no vectors for the queries, the documents' serve only diversity."
        )
        corpus = replace(corpus, items=replace(corpus.items, vectors=corpus.vectors), vectors=None)
    index = TextIndex.of(corpus, analyzer, encoder)
    items = described(corpus, index)
    if (given := inputs.items()) is not None:
        items = merged(items, given.aligned(items.ids))

    def encoded(some: Judged | None) -> Judged | None:
        return some and replace(some, queries=Retriever(index).with_vectors(some.queries))

    remembers = recipe.memory is not False
    return TextTraining(
        index, items, encoded(judged), encoded(valid), run, remembers, data is None, recipe.seed
    )


def fitted_search(
    ranker: Ranker, data: TextTraining, recipe: Recipe, fit: Callable[[Any, Any], Model]
) -> Model:
    """Fit the model and give it its card. One that the user did not name gives way if it loses."""
    if data.judged is None or recipe.card is False:
        return fit(TextSearch(ranker, **recipe.pick("seed", "threads")), data)
    plain = cast(Ranker, ranker.plain)
    try:
        verdict = judge_text(TextSearch(plain), data, is_tuned=bool(recipe.tune))
    except RankwiseError:
        verdict = None
    is_diverse = plain is not ranker
    instead = verdict.lost_to if verdict is not None and may_give_way(recipe) else None
    if instead:
        baseline = ColumnRanker(column=TEXT_BASELINES[instead])
        ranker = ranker.clone(model=baseline) if is_diverse else baseline
        index = replace(data.index, vectors=None, encoder=None)
        data = replace(data, index=index, remembers=False, only_bm25=True)
    model = fit(TextSearch(ranker, **recipe.pick("seed", "threads")), data)
    if verdict is None:
        note(NO_CARD)
        return model
    card = final_card(verdict, model, recipe, gave_way=bool(instead))
    return announced(model, card, is_diverse=is_diverse)


def new_judgments(model: TextSearch, data: Any, recipe: Recipe) -> TextTraining:
    """Read what a finished model is to be forecast by, less the queries that it learned from."""
    for name in recipe.pick("features", "ignore", "categorical", "feature_names"):
        raise no_use(name, "for a model that has its documents")
    retriever = model.retriever_
    judged = _judged(data, recipe, retriever.index.ids)
    seen = retriever.saw(judged.queries)
    require_enough(int((~seen).sum()), "queries that the model was not trained on")
    if seen.any():
        warn(f"Leaving out {counted(int(seen.sum()), 'query')} that the model was trained on.")
    run = None if recipe.run is None else Inputs(recipe).run(recipe.run)
    new = judged.take(np.flatnonzero(~seen))
    return TextTraining(retriever.index, model.items_, new, run=run, trained=retriever)


def compare_searches(previous: Model, fitted: Model, data: TextTraining) -> Iterator[Comparison]:
    """Compare the two, before diversity, on the judged queries that the previous one never saw."""
    old, new = pipeline_of(previous).stage, pipeline_of(fitted).stage
    if data.judged is None:
        return
    unseen = np.flatnonzero(~old.retriever.saw(data.judged.queries))
    if len(unseen) < FEWEST_USERS:
        return
    asked = data.judged.take(sample_rows(unseen, _MOST_COMPARED, data.seed))

    def values(stage: TextStage) -> Doubles:
        has_encoder = stage.retriever.index.encoder is not None
        queries = replace(asked.queries, vectors=None) if has_encoder else asked.queries
        found = stage.retriever.documents(queries, data.run, are_judged=True)
        return ndcg_of_each(found, stage.scorer.score(found), asked)

    try:
        with muted(), collected_warnings():
            before = values(old)
    except RankwiseError:  # it needs a run, vectors or an encoder that is gone
        return
    yield Comparison(before, values(new), "the new queries, which only this model has seen")


def _refuse_without_judgments(recipe: Recipe) -> None:
    for name in recipe.pick(*_NEED_JUDGMENTS):
        raise no_use(name, "without judgments or clicks to learn from")
    if not str(recipe.model).startswith("column:"):
        raise SettingError(f"{recipe.model} learns from judgments or clicks. Give train some.")


def _beir(given: Any) -> Beir | None:
    paths = paths_in(given)
    return Beir.at(paths[0]) if len(paths) == 1 else None


def _corpus(recipe: Recipe) -> Corpus:
    categorical = ",".join(recipe.categorical or ())
    choices = Choices(recipe.text, recipe.features, recipe.ignore, categorical)
    said = recipe.pick("columns") | (recipe.pick("group") if recipe.items is None else {})
    if paths := paths_in(recipe.documents):
        return read_corpus(paths, choices, **said, encoding=recipe.encoding)
    return Corpus.from_frame(recipe.documents, choices, **said)


def _judged(data: Any, recipe: Recipe, documents: Ids) -> Judged:
    truth = Inputs(recipe).judgments(data)
    if recipe.queries is None:
        return Judged.of(truth, _words_of(truth, data, recipe), documents)
    return Judged.of(truth, _queries(recipe.queries, recipe), documents)


def _queries(given: Any, recipe: Recipe) -> Queries:
    if paths := paths_in(given):
        return read_queries(paths, **recipe.pick("columns", "encoding"))
    return Queries.of(given, recipe.columns)


def _words_of(truth: Judgments, data: Any, recipe: Recipe) -> Queries:
    """With no --queries, the judgments name each query by its words, or have those too."""
    names = truth.queries.text.to_list()
    if not all(_LIKE_AN_ID.fullmatch(name) for name in names[:1000]):
        return Queries(truth.queries, names)
    try:
        with muted():
            queries = _queries(data, recipe)
    except RankwiseError:
        queries = None
    if queries is None or queries.texts == queries.ids.text.to_list():
        raise InputError(
            f"The judgments have query ids such as {names[0]}. Give their words with --queries."
        )
    return queries
