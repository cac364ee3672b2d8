"""Answering for a search model."""

from dataclasses import replace

import numpy as np

from rankwise.core.errors import InputError, warn
from rankwise.data.run import Run
from rankwise.data.search.documents import Documents
from rankwise.io.source import Source
from rankwise.measures.entries import judgment_of_entries
from rankwise.pipeline.listed import DocumentStage
from rankwise.pipeline.pipeline import Pipeline
from rankwise.pipeline.request import Request
from rankwise.serve.answers import Answer, Fields
from rankwise.serve.forecasts import attach_forecasts, forecast_options
from rankwise.serve.labels import Labels
from rankwise.serve.limits import Limits
from rankwise.serve.posted_documents import DocumentReader
from rankwise.serve.schemas import Document, RankRequest


class Queries:
    """A search model, ready to rank posted documents.

    Args:
        pipeline: Its pipeline.
        limits: How many documents and queries a request may hold.
    """

    def __init__(self, pipeline: Pipeline[DocumentStage], limits: Limits) -> None:
        self.pipeline, self.limits, self.features = pipeline, limits, pipeline.stage.features
        self.reader = DocumentReader(self.features, limits)

    def rank(self, asked: RankRequest) -> Answer:
        """Return each query's list, and the forecast of that very list."""
        documents, rules, n, items = self._documents(asked), asked.rules(), asked.n, None
        if rules or asked.strength is not None or self.pipeline.reranker is not None:
            items = self.reader.described(asked.documents or [], documents.items)
            n = n or self.pipeline.n or int(np.diff(documents.offsets).max())
            if n > self.limits.n:
                n = self.limits.n
                warn(f"Only the best {n:,} documents are listed, which is this server's --max-n.")
        request = Request(
            documents,
            n,
            rules=rules,
            items=items,
            strength=asked.strength,
            explain=asked.explain,
            forecast=forecast_options(asked),
        )
        pipeline, stage = self.pipeline, self.pipeline.stage
        if items is not None and stage.items is not None:  # so that only these rows are merged
            pipeline = replace(pipeline, stage=replace(stage, items=stage.items.aligned(items.ids)))
        response = pipeline.answer(request, 1)
        run = response.run
        answer = Answer(Labels(run.items).lists(run), many=True)
        for served, query in zip(answer.lists, run.queries.to_list(), strict=True):
            served["query"] = query
        attach_forecasts(answer, response, asked.level)
        answer.log_features = lambda: self._listed_features(documents, run)
        return answer

    def warm_up(self) -> None:
        """Compile and cache whatever the first requests would wait for."""
        self.answer_usual()
        self.reader.read_letor("0 qid:1 1:0")
        row = dict.fromkeys(self.features.names, 0.0)
        tagged = [Document(item=at, features={**row}, tags=[str(at)]) for at in range(3)]
        self.rank(RankRequest(documents=tagged, strength=0.1, min_distance=0.1, exclude=[0]))

    def answer_usual(self) -> None:
        """Answer a usual request, so that it can be timed."""
        row = Document(features=dict.fromkeys(self.features.names, 0.0))
        self.rank(RankRequest(documents=[row]))

    def _documents(self, asked: RankRequest) -> Documents:
        if sum(each is not None for each in (asked.documents, asked.letor, asked.letor_file)) != 1:
            raise InputError("Give either documents or letor, or else letor_file.")
        if asked.letor_file is not None:
            return self.reader.read_letor(_text_of(asked.letor_file, self.limits.body))
        if asked.letor is not None:
            return self.reader.read_letor(asked.letor)
        return self.reader.read(asked.documents or [])

    def _listed_features(self, documents: Documents, run: Run) -> list[Fields]:
        rows = judgment_of_entries(run, documents)
        return self.reader.named(documents.with_features(self.features).values[rows])


def _text_of(file: bytes, most: int) -> str:
    """Unpack and decode a file as the commands do, up to `most` bytes."""
    text = bytearray()
    for block in Source("The file", file).blocks():
        text += block
        if len(text) > most:
            raise InputError(
                f"The file unpacks to more than this server's limit of {most:,} bytes."
            )
    return text.decode()
