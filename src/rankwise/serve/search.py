"""Answering for a model that searches its own documents, and keeping up with a store's."""

import threading
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any

import numpy as np
import polars as pl
from pydantic import AliasChoices, ConfigDict, Field, StrictStr

from rankwise.core.errors import InputError, RankwiseError, warn
from rankwise.data.catalogue.items import Items
from rankwise.data.catalogue.posted import ids_of, is_available
from rankwise.data.ids import Ids, as_series
from rankwise.data.run import Run
from rankwise.data.tables.columns import column_called, some
from rankwise.pipeline.pipeline import Pipeline
from rankwise.pipeline.request import Request
from rankwise.serve.answers import Answer, Fields
from rankwise.serve.forecasts import attach_forecasts, forecast_options
from rankwise.serve.labels import Labels
from rankwise.serve.limits import MAX_NEW_ITEMS
from rankwise.serve.live.schemas import ItemChange, Writing
from rankwise.serve.schemas import Id, Length, Many, Paging, Visiting, example
from rankwise.text.corpus import Corpus, unit_length
from rankwise.text.index.index import require_width
from rankwise.text.queries import MAX_QUERY_LENGTH, Queries
from rankwise.text.stage import TextStage

if TYPE_CHECKING:
    from rankwise.store.store import Store

LongText = Annotated[StrictStr, Field(max_length=200_000)]

_USUAL_LENGTH = 10
_SHORT_QUERY = 200  # characters
_STOCK = "stock", "retired"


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


class SearchQuery(Paging, Visiting):
    query: StrictStr = Field(
        max_length=MAX_QUERY_LENGTH,
        validation_alias=AliasChoices("query", "q"),
        description="Plain words. No character in them is syntax.",
    )
    n: Length | None = Field(default=None, description="Default: the model's own length, or 10.")
    explain: bool = Field(default=False, description="Say why each document is listed.")

    def is_small(self) -> bool:
        places = (self.n or 0) + len(self.shown)
        is_short = len(self.query) <= _SHORT_QUERY and places <= 5 * _USUAL_LENGTH
        return is_short and not (self.explain or self.may_look_deep or self.strength)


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


class Searcher:
    """A model of search from text, ready to answer."""

    def __init__(self, pipeline: Pipeline[TextStage]) -> None:
        self.pipeline = pipeline

    def search(self, asked: SearchQuery) -> Answer:
        """Return the query's list, and the forecast of that very list."""
        pipeline, hits, vector = self.pipeline, None, None
        if isinstance(asked, SearchRequest):
            hits = asked.hits
            vector = unit_length(np.array([asked.vector], np.float32)) if asked.vector else None
        if hits == []:
            warn("There are no hits, so the list is empty.")
            return Answer([{"query": asked.query, "items": [], "forecasts": [], "short": True}])
        queries, run = Queries(Ids(pl.Series([asked.query])), [asked.query], vector), None
        if hits is not None:
            pipeline = self._of_hits(hits)
            run = _run_of(hits, queries.ids, pipeline.stage.items.ids)
        n = self.length_for(asked)
        request = Request(
            queries,
            n,
            run=run,
            rules=asked.rules(),
            strength=asked.strength,
            explain=asked.explain,
            forecast=forecast_options(asked),
        )
        response = pipeline.answer(request, 1)
        served = _listed(response.run, pipeline.stage.items) | {"query": asked.query}
        answer = Answer([served | ({"short": True} if len(served["items"]) < n else {})])
        attach_forecasts(answer, response, asked.level)
        return answer

    def length_for(self, asked: SearchQuery) -> int:
        """Return the length of the list that is asked for."""
        hits = asked.hits if isinstance(asked, SearchRequest) else None
        return asked.n or self.pipeline.n or (len(hits) if hits else _USUAL_LENGTH)

    def items_for(self, asked: SearchQuery) -> Items:
        """Return the documents as this request knows them."""
        hits = asked.hits if isinstance(asked, SearchRequest) else None
        return (self._of_hits(hits) if hits else self.pipeline).stage.items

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

    def warm_up(self) -> None:
        """Compile and cache whatever the first requests would wait for, such as an encoder."""
        self.search(self.usual_request().model_copy(update={"explain": True, "strength": 0.1}))
        self.answer_usual()

    def answer_usual(self) -> None:
        """Answer a usual request, so that it can be timed."""
        self.search(self.usual_request())

    def usual_request(self) -> SearchRequest:
        """Return a search for some words that the documents hold."""
        retriever = self.pipeline.stage.retriever
        index = retriever.index
        needs_vector = index.vectors is not None and index.encoder is None
        return SearchRequest(
            query=" ".join(index.trained.words.values.head(5)),
            vector=index.vectors[0].tolist()
            if index.vectors is not None and needs_vector
            else None,
            hits=[Hit.model_validate({"item": index.ids.text[0]})] if retriever.needs_run else None,
        )

    def _of_hits(self, hits: Sequence[Hit]) -> Pipeline[TextStage]:
        said = [hit.model_dump(exclude={"item", "score"}, exclude_none=True) for hit in hits]
        corpus = self.corpus_of(as_series([hit.item for hit in hits]), said)
        return replace(self.pipeline, stage=self.pipeline.stage.of_hits(corpus))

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


class DocumentFollower:
    """Keeps a searcher up with the documents in a store, as `Follower` keeps a recommender."""

    def __init__(self, store: "Store", trained: Searcher) -> None:
        self.store, self.searcher, self.position = store, trained, 0
        self._said: dict[str, dict[str, Any]] = {}
        self._items_position = 0
        self._catching_up = threading.Lock()
        self.catch_up()

    def catch_up(self) -> None:
        """Take in the documents that have changed since the last call."""
        with self._catching_up:
            head = self.store.head()
            if head.items_changed > self._items_position:
                self._change(self.store.items_after(self._items_position))
                self._items_position = head.items_changed
            self.position = head.position

    def _change(self, changed: dict[str, dict[str, Any]]) -> None:
        """Only what differs is laid over, so a change of stock indexes no text."""
        news = {}
        for item, fields in changed.items():
            old = self._said.get(item, {})
            news[item] = {k: v for k, v in fields.items() if k in _STOCK or old.get(k) != v}
        self._said |= changed
        try:
            corpus = self._corpus(news)
        except RankwiseError as error:  # they may have been posted for another model
            warn(f"This model cannot use all that the store says of its documents. {error}")
            corpus = self._corpus({item: self._usable(own) for item, own in news.items()})
        self.searcher = Searcher(self.searcher.pipeline.with_items(corpus))

    def _corpus(self, said: Mapping[str, Mapping[str, Any]]) -> Corpus:
        return self.searcher.corpus_of(ids_of(said).values, list(said.values()))

    @staticmethod
    def _usable(fields: Mapping[str, Any]) -> dict[str, Any]:
        """Return the fields that every model can take."""
        return {k: v for k, v in fields.items() if k in ("title", "text", "tags", "group", *_STOCK)}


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
