"""Answering for a search model."""

import re
from collections import Counter

import numpy as np

from rankwise.core.errors import InputError
from rankwise.data.documents import Documents
from rankwise.data.features import Features
from rankwise.forecast import Forecaster
from rankwise.io.letor import parse_letor
from rankwise.rankers import Ranker
from rankwise.serve.answers import forecasts_by_query, listed, require_at_most
from rankwise.serve.schemas import Document, ManyLists, RankedList, RankRequest

# A small body of sparse rows could otherwise ask for a dense matrix of gigabytes.
_MOST_CELLS = 20_000_000


class Queries:
    def __init__(self, model: Ranker, forecaster: Forecaster | None) -> None:
        self.model, self.forecaster = model, forecaster

    def rank(self, asked: RankRequest) -> ManyLists:
        if asked.documents is not None and asked.letor is None:
            documents = self._posted(asked.documents)
        elif asked.letor is not None and asked.documents is None:
            numbers = set(re.findall(r"(?<![0-9])([0-9]+):", asked.letor))
            self._require_room(asked.letor.count("\n") + asked.letor.count("\r") + 1, len(numbers))
            documents = parse_letor(asked.letor, "letor")
        else:
            raise InputError("Give either documents or letor.")
        run, table = self.model.rank(documents, asked.n), None
        if self.forecaster is not None and asked.forecast:
            table = self.forecaster.predict(documents, level=asked.level, below=asked.below)
        forecasts = forecasts_by_query(table)
        return ManyLists(
            queries=[
                RankedList(query=query, items=items, forecasts=forecasts.get(query, []))
                for query, items in zip(run.queries.to_list(), listed(run), strict=True)
            ]
        )

    def warm_up(self) -> None:
        row = dict.fromkeys(self.model.features_.names, 0.0)
        self.rank(RankRequest(documents=[Document(features={**row})] * 2))
        parse_letor("0 qid:1 1:0")

    def _require_room(self, rows: int, features: int) -> None:
        cells = rows * max(features, len(self.model.features_))
        require_at_most("The number of rows times features", cells, _MOST_CELLS)

    def _posted(self, posted: list[Document]) -> Documents:
        """A null is a missing value. An absent feature is 0 in a model from LETOR files."""
        known = self.model.features_
        name_of = dict(zip(map(str, known.numbers or []), known.names, strict=False))
        name_of |= {name: name for name in known.names}
        given = (name_of.get(key, key) for document in posted for key in document.features)
        column = {name: at for at, name in enumerate(dict.fromkeys([*known.names, *given]))}
        self._require_room(len(posted), len(column))
        values, counts, items = np.zeros((len(posted), len(column))), Counter[str](), []
        for row, document in enumerate(posted):
            own = {name_of.get(key, key): value for key, value in document.features.items()}
            if not own.keys() & name_of.values():
                names = ", ".join(known.names[:10])
                raise InputError(
                    f"Document {row} has none of the model's features, such as {names}."
                )
            if known.numbers is None and (absent := [n for n in known.names if n not in own]):
                raise InputError(f"Document {row} lacks {absent[0]!r}. Give a number, or null.")
            values[row, [column[name] for name in own]] = np.array(list(own.values()), np.float64)
            items.append(counts[str(document.query)] if document.item is None else document.item)
            counts[str(document.query)] += 1
        queries = [document.query for document in posted]
        built = Documents.from_arrays(values, queries, item=items)
        arranged = Features(list(column)).arrange(built.values, Features(known.names))
        return Documents(built.queries, built.items, built.offsets, built.item, arranged, known)
