"""Serving a search model, which ranks the documents that a request brings."""

from dataclasses import replace

from rankwise.core.errors import warn
from rankwise.data.catalogue.items import Items
from rankwise.data.ids import Ids
from rankwise.serve.answers import Answer, Fields, request_of
from rankwise.serve.endpoint import InUse, new_router
from rankwise.serve.labels import Labels
from rankwise.serve.limits import require_at_most
from rankwise.serve.posted_documents import DocumentReader, described
from rankwise.serve.responses import ManyLists
from rankwise.serve.schemas import Document, RankRequest
from rankwise.serve.service import Service

router = new_router()


class DocumentService(Service):
    def _prepare(self) -> None:
        self.reader = DocumentReader(self.pipeline.stage.features, self.limits)
        self.reader.read_letor("0 qid:1 1:0")
        row = dict.fromkeys(self.reader.features.names, 0.0)
        tagged = [Document(item=at, features={**row}, tags=[str(at)]) for at in range(3)]
        rank(self, RankRequest(documents=tagged, strength=0.1, min_distance=0.1, exclude=[0]))

    def _answer_usual(self) -> None:
        row = Document(features=dict.fromkeys(self.reader.features.names, 0.0))
        rank(self, RankRequest(documents=[row]))

    def examples(self) -> dict[str, Fields | str]:
        features = self.reader.features
        categories = {name: next(iter(own), None) for name, own in features.categories.items()}
        rows = [dict.fromkeys(features.names, value) | categories for value in (0.2, 0.9)]
        return {"/rank": {"documents": [{"features": row} for row in rows]}}

    def items_for(self, asked: RankRequest) -> Items | None:
        posted = asked.documents or []
        ids = Ids.of([each.item for each in posted if each.item is not None])
        items: Items | None = self.pipeline.with_items(described(posted, ids)).stage.items
        return items


@router.post("/rank", response_model=ManyLists)
def rank(service: InUse[DocumentService], asked: RankRequest) -> Answer:
    """Each query's documents, best first."""
    pipeline, reader, longest = service.pipeline, service.reader, service.limits.n
    require_at_most("n", asked.n, longest)
    documents, posted, stage = reader.of_request(asked), asked.documents or [], pipeline.stage
    request = request_of(asked, data=documents)
    if request.rules or asked.strength is not None or pipeline.reranker is not None:
        items = described(posted, documents.items)
        n = asked.n or pipeline.n or int(documents.lengths.max())
        if n > longest:
            warn(f"Only the best {longest:,} documents are listed, which is this server's --max-n.")
        request = replace(request, n=min(n, longest), items=items)
        if items is not None and stage.items is not None:  # so that only these rows are merged
            pipeline = replace(pipeline, stage=replace(stage, items=stage.items.aligned(items.ids)))
    response = pipeline.answer(request, 1)
    run = response.run
    lists = Labels(run.items).lists(run)
    for served, query in zip(lists, run.queries.to_list(), strict=True):
        served["query"] = query
    named = {str(each.query) for each in posted if "query" in each.model_fields_set}
    return Answer(
        lists,
        many=True,
        unnamed_query="0" if posted and "0" not in named else None,
        log_features=lambda: reader.named(documents, documents.entries_of(run)),
    ).with_forecasts(response, asked.level)
