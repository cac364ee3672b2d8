"""Serving a model that searches its own documents, and keeping up with a store's."""

import threading
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Any

import numpy as np
import polars as pl
from fastapi import Query
from pydantic import ConfigDict, Field, StrictStr

from rankwise.core.errors import InputError, RankwiseError, warn
from rankwise.data.catalogue.items import Items
from rankwise.data.catalogue.posted import ids_of, is_available
from rankwise.data.ids import Ids, as_series
from rankwise.data.run import Run
from rankwise.data.tables.columns import column_called, some
from rankwise.pipeline.pipeline import Pipeline
from rankwise.serve.answers import Answer, Fields, paged, request_of
from rankwise.serve.endpoint import InUse, new_router
from rankwise.serve.labels import Labels
from rankwise.serve.limits import MAX_NEW_ITEMS, require_at_most
from rankwise.serve.live.schemas import ItemChange, ItemsStored, Writing
from rankwise.serve.responses import OneList
from rankwise.serve.schemas import Id, Many, SearchQuery, example
from rankwise.serve.service import Service
from rankwise.store.store import Store
from rankwise.text.corpus import Corpus, unit_length
from rankwise.text.index.index import require_width
from rankwise.text.queries import Queries
from rankwise.text.stage import TextStage

LongText = Annotated[StrictStr, Field(max_length=200_000)]

_USUAL_LENGTH = 10
_STOCK = "stock", "retired"
_OF_ANY_MODEL = "title", "text", "tags", "group", *_STOCK

router, writes = new_router(), new_router(writes=True)


class DocumentChange(ItemChange):
    """A document. Any column that the model's documents had may be given too, by its name."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, LongText | int | float | None]

    text: LongText | None = Field(default=None, description="Its field of text after the title.")


class DocumentsRequest(Writing):
    model_config = example({"items": [{"item": 2, "title": "Red mug"}]})

    items: Many[DocumentChange] = Field(min_length=1, max_length=MAX_NEW_ITEMS)


class Hit(DocumentChange):
    """What another engine found. Whatever it leaves out is as the model's own documents have it."""

    item: Id  # type: ignore[assignment]
    score: float | None = None


class SearchRequest(SearchQuery):
    model_config = example({"query": "red mug", "n": 5})

    vector: Many[Annotated[float, Field(gt=-1e30, lt=1e30)]] | None = Field(
        default=None, description="The query's, if the model was trained on your own vectors."
    )
    hits: Many[Hit] | None = Field(
        default=None, max_length=MAX_NEW_ITEMS, description="Your engine's, best first, to re-rank."
    )

    def is_small(self) -> bool:
        return self.hits is None and super().is_small()


class TextService(Service):
    """Its pipeline is replaced as the store's documents change."""

    pipeline: Pipeline[TextStage]

    def _prepare(self) -> None:
        self.search(self._usual_request().model_copy(update={"explain": True, "strength": 0.1}))

    def _answer_usual(self) -> None:
        self.search(self._usual_request())

    def examples(self) -> dict[str, Fields | str]:
        usual = self._usual_request().model_dump(include={"query", "vector"}, exclude_none=True)
        return {"/search": usual | {"n": 5}}

    def _usual_request(self) -> SearchRequest:
        """Return a search for some words that the documents hold."""
        retriever = self.pipeline.stage.retriever
        index = retriever.index
        vectors = index.vectors if index.encoder is None else None
        return SearchRequest(
            query=" ".join(index.trained.words.values.head(5)),
            vector=None if vectors is None else vectors[0].tolist(),
            hits=[Hit.model_validate({"item": index.ids.text[0]})] if retriever.needs_run else None,
        )

    def search(self, asked: SearchQuery) -> Answer:
        """Return the query's list, and the forecast of that very list."""
        hits, vector = _brought(asked)
        if hits == []:
            warn("There are no hits, so the list is empty.")
            return Answer([{"query": asked.query, "items": [], "forecasts": [], "short": True}])
        pipeline, n = self._among(hits), self.length_for(asked)
        vectors = unit_length(np.array([vector], np.float32)) if vector else None
        queries = Queries(Ids(pl.Series([asked.query])), [asked.query], vectors)
        run = _run_of(hits, queries.ids, pipeline.stage.items.ids) if hits else None
        response = pipeline.answer(request_of(asked, n, data=queries, run=run), 1)
        served = _listed(response.run, pipeline.stage.items) | {"query": asked.query}
        answer = Answer([served | ({"short": True} if len(served["items"]) < n else {})])
        return answer.with_forecasts(response, asked.level)

    def length_for(self, asked: SearchQuery) -> int:
        """Return the length of the list that is asked for."""
        return asked.n or self.pipeline.n or len(_brought(asked)[0] or []) or _USUAL_LENGTH

    def items_for(self, asked: SearchQuery) -> Items:
        return self._among(_brought(asked)[0]).stage.items

    def _among(self, hits: Sequence[Hit] | None) -> Pipeline[TextStage]:
        """Return a pipeline whose documents are these, if there are any."""
        pipeline = self.pipeline
        if not hits:
            return pipeline
        said = [hit.model_dump(exclude={"item", "score"}, exclude_none=True) for hit in hits]
        corpus = self.corpus_of(as_series([hit.item for hit in hits]), said)
        return replace(pipeline, stage=pipeline.stage.of_hits(corpus))

    def corpus_of(self, ids: pl.Series, said: Sequence[Mapping[str, Any]]) -> Corpus:
        """Read posted documents as a table of them would be read."""
        if ids.n_unique() < len(ids):
            raise InputError("An item appears twice. Give each one once.")
        stage, index = self.pipeline.stage, self.pipeline.stage.retriever.index
        rows = [self._by_column(fields) for fields in said]
        columns = {"item": ids}
        for name in dict.fromkeys(name for row in rows for name in row):
            cells = [row.get(name) for row in rows]
            if name not in ("tags", "vector"):
                cells = [", ".join(cell) if isinstance(cell, list) else cell for cell in cells]
                cells = [None if cell is None else str(cell) for cell in cells]
            columns[name] = pl.Series(cells, strict=False)
        corpus = Corpus.from_frame(columns, index.layout, group=stage.group)
        if corpus.vectors is not None and index.vectors is not None:
            require_width("documents", corpus.vectors, index.vectors)
        return corpus

    def _by_column(self, fields: Mapping[str, Any]) -> dict[str, Any]:
        """Return a document's values under the names of the model's columns."""
        stage = self.pipeline.stage
        layout = stage.retriever.index.layout
        known = list(dict.fromkeys(name for names in layout for name in names))
        titled = stage.items.titles is not None and stage.items.titles.name == layout.fields[0]
        body = layout.fields[titled and len(layout.fields) > 1]
        usual = {"title": layout.fields[0], "text": body, "group": stage.group or "group"}
        row: dict[str, Any] = {}
        for name, value in fields.items():
            column = name if name in ("tags", "vector") else column_called(name, known)
            column = column or usual.get(name)
            if column is None and name not in _STOCK:
                raise InputError(f"The documents have no field {name!r}. They have: {some(known)}.")
            if column is not None:
                row[column] = f"{row[column]} {value}" if column in row else value
        if "title" in fields:
            row.setdefault("title", fields["title"])
        available = is_available(fields)
        return row if available is None else row | {"available": available}

    def _follow(self, store: Store) -> None:
        self._store, self._catching_up = store, threading.Lock()
        self._said: dict[str, Fields] = {}
        self._items_position = 0
        self.catch_up()

    def catch_up(self) -> None:
        with self._catching_up:
            head = self._store.head()
            if head.items_changed > self._items_position:
                self._change(self._store.items_after(self._items_position))
                self._items_position = head.items_changed
            self.position = head.position

    def _change(self, changed: dict[str, Fields]) -> None:
        """Only what differs is laid over, so a change of stock indexes no text."""
        news = []
        for item, fields in changed.items():
            old = self._said.get(item, {})
            news.append({k: v for k, v in fields.items() if k in _STOCK or old.get(k) != v})
        self._said |= changed
        ids = ids_of(changed).values
        try:
            corpus = self.corpus_of(ids, news)
        except RankwiseError as error:  # they may have been posted for another model
            warn(f"This model cannot use all that the store says of its documents. {error}")
            usable = [{k: v for k, v in own.items() if k in _OF_ANY_MODEL} for own in news]
            corpus = self.corpus_of(ids, usable)
        self.pipeline = self.pipeline.with_items(corpus)


@router.post("/search", response_model=OneList)
def search(service: InUse[TextService], asked: SearchRequest) -> Answer:
    """The best documents for some words, or another engine's hits in a better order."""
    return search_for_words(service, asked)


@router.get("/search", response_model=OneList)
def search_for_words(service: InUse[TextService], asked: Annotated[SearchQuery, Query()]) -> Answer:
    """The best documents for some words."""
    require_at_most("n", asked.n, service.limits.n)
    return paged(service.search, asked, service.length_for(asked), service.limits.n)


@writes.post("/items", response_model=ItemsStored)
def change_documents(service: InUse[TextService], asked: DocumentsRequest) -> Fields:
    """Add, change or retire documents. A field that is left out stays as it was."""
    assert service.store is not None
    changes = [each.change() for each in asked.items]
    if any(value is None for _, fields in changes for value in fields.values()):
        raise InputError("A document's field cannot be cleared. Leave it out, or give it a value.")
    numbers = as_series(range(len(changes)))  # for ids, since a request may change an item twice
    service.corpus_of(numbers, [fields for _, fields in changes])  # to refuse a bad one
    service.store.change_items(changes)
    for each in service.all_arms:
        each.catch_up()
    return {"stored": len(changes)}


def _brought(asked: SearchQuery) -> tuple[list[Hit] | None, list[float] | None]:
    """Return the hits and the vector, which only a body can bring."""
    return (asked.hits, asked.vector) if isinstance(asked, SearchRequest) else (None, None)


def _run_of(hits: Sequence[Hit], query: Ids, ids: Ids) -> Run:
    """Unless every hit has a score, their places serve."""
    given = [hit.score for hit in hits]
    score = -np.arange(len(hits), dtype=np.float64) if None in given else np.array(given)
    return Run(query, ids, np.array([0, len(hits)]), np.arange(len(hits), dtype=np.int32), score)


def _listed(run: Run, items: Items) -> Fields:
    """Label only the listed documents, since there may be millions."""
    ids = Ids(items.ids.decode(run.item))
    titles = None if items.titles is None else items.titles.gather(run.item)
    own = Items(ids, None if items.tags is None else items.tags.take(run.item), titles=titles)
    listed = replace(run, items=ids, item=np.arange(len(ids), dtype=np.int32))
    return Labels(ids, own).lists(listed)[0]
