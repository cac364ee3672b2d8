"""From the documents of a request to a model's own feature matrix, and back for the log."""

import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from rankwise.core.errors import InputError, warn
from rankwise.core.ragged import offsets_of
from rankwise.core.types import Positions, Singles
from rankwise.data.catalogue.items import Items
from rankwise.data.catalogue.posted import posted_items
from rankwise.data.ids import Ids, as_series
from rankwise.data.search.documents import Documents
from rankwise.data.search.features import Features
from rankwise.data.tables.columns import some
from rankwise.io.letor import parse_letor
from rankwise.io.source import Source
from rankwise.serve.answers import Fields
from rankwise.serve.limits import MAX_CELLS, Limits, require_at_most
from rankwise.serve.schemas import Document, Id, RankRequest

_FEATURE_NUMBER = re.compile(r"(?<![0-9])([0-9]+):")
_WHOLE_FLOAT = re.compile(r"(-?\d+)\.0")


class DocumentReader:
    """Reads posted documents for one model.

    A null is a missing value. An absent feature is 0 in a model from LETOR files.

    >>> reader = DocumentReader(Features(["price", "colour"], None, {"colour": ["red"]}), Limits())
    >>> reader.read([Document(features={"colour": "red", "price": 3})]).values.tolist()
    [[3.0, 0.0]]
    """

    def __init__(self, features: Features, limits: Limits) -> None:
        self.features, self.limits = features, limits
        self.column = {str(number): at for at, number in enumerate(features.numbers or [])}
        self.column |= {name: at for at, name in enumerate(features.names)}
        self.category_codes = {
            self.column[name]: {text: code for code, text in enumerate(categories)}
            for name, categories in features.categories.items()
        }

    def of_request(self, asked: RankRequest) -> Documents:
        """Return a request's documents, in whichever form it has them."""
        if sum(each is not None for each in (asked.documents, asked.letor, asked.letor_file)) != 1:
            raise InputError("Give either documents or letor, or else letor_file.")
        if asked.letor_file is not None:
            return self.read_letor(_text_of(asked.letor_file, self.limits.body))
        if asked.letor is not None:
            return self.read_letor(asked.letor)
        return self.read(asked.documents or [])

    def read(self, posted: Sequence[Document]) -> Documents:
        """Return documents that are grouped by query, and have the model's columns."""
        self._require_room(len(posted), len(self.features))
        rows_of: dict[str, list[int]] = {}
        for row, document in enumerate(posted):
            rows_of.setdefault(str(document.query), []).append(row)
        require_at_most("The number of queries", len(rows_of), self.limits.lists)
        ids: list[Id] = []
        for query, rows in rows_of.items():
            given = [posted[row].item for row in rows]
            own = [at if each is None else each for at, each in enumerate(given)]
            if len({str(each) for each in own}) < len(own):
                raise InputError(f"Query {query} has an item twice. Give each one once.")
            ids += own
        distinct = {str(each): each for each in ids}
        code = {text: at for at, text in enumerate(distinct)}
        groups = list(rows_of.values())
        return Documents(
            Ids(as_series([posted[rows[0]].query for rows in groups])),
            Ids(as_series(list(distinct.values()))),
            offsets_of(np.array([len(rows) for rows in groups])),
            np.array([code[str(each)] for each in ids], np.int32),
            self._values(posted)[np.concatenate(groups)],
            self.features,
        )

    def read_letor(self, text: str) -> Documents:
        """Return the documents in LETOR rows."""
        rows = max(text.count("\n"), text.count("\r")) + (not text.endswith(("\n", "\r")))
        self._require_room(rows, len(self.features))
        self._require_room(rows, len({found[1] for found in _FEATURE_NUMBER.finditer(text)}))
        documents = parse_letor(text, "letor")
        require_at_most("The number of queries", len(documents), self.limits.lists)
        return documents

    def named(self, documents: Documents, at: Positions) -> list[Fields]:
        """Return some rows of the model's columns by name, with categories as text."""
        values = documents.with_features(self.features).values[at]
        rows = [dict(zip(self.features.names, row.tolist(), strict=True)) for row in values]
        for name, categories in self.features.categories.items():
            for row in rows:
                row[name] = None if math.isnan(row[name]) else categories[int(row[name])]
        return rows

    def _require_room(self, rows: int, features: int) -> None:
        require_at_most("The number of documents", rows, self.limits.rows)
        require_at_most("The number of rows times features", rows * features, MAX_CELLS)

    def _values(self, posted: Sequence[Document]) -> Singles:
        values = np.zeros((len(posted), len(self.features)), np.float32)
        for row, document in enumerate(posted):
            known = self._known(document, row)
            try:
                with np.errstate(over="ignore"):
                    values[row, list(known)] = list(known.values())
            except (ValueError, OverflowError) as error:
                raise InputError(f"Document {row} has a feature that is no number.") from error
        if np.isinf(values).any():
            raise InputError("A feature has a value that is too large. Cap it, or make it null.")
        unknown = {key: 0 for each in posted for key in each.features if key not in self.column}
        if unknown:
            warn(f"Ignoring features that training never saw: {some(list(unknown))}.")
        return values

    def _known(self, document: Document, row: int) -> dict[int, Any]:
        """Return a document's values by their columns, with categories as codes."""
        names, column = self.features.names, self.column
        known: dict[int, Any] = {
            column[key]: cell for key, cell in document.features.items() if key in column
        }
        if not known:
            example = ", ".join(names[:10])
            raise InputError(f"Document {row} has none of the model's features, such as {example}.")
        if self.features.numbers is None and len(known) < len(names):
            absent = next(name for at, name in enumerate(names) if at not in known)
            raise InputError(f"Document {row} lacks {absent!r}. Give a number, or null.")
        for at, codes in self.category_codes.items():
            cell = known.get(at, 0)
            known[at] = None if cell is None else codes.get(_category_text(cell))
        return known


def described(posted: Sequence[Document], ids: Ids) -> Items | None:
    """Return the tags, vectors and groups that documents bring, if they bring any."""
    bringing = [each for each in posted if each.tags or each.vector or each.group is not None]
    if not bringing:
        return None
    if any(each.item is None for each in bringing):
        raise InputError("A document with tags, a vector or a group needs its item too.")
    by_item = {str(each.item): vars(each) for each in bringing}
    return posted_items(ids, [by_item.get(str(item), {}) for item in ids.to_list()])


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


def _category_text(cell: Any) -> str:
    """Spell one value as `category_text` spells a column."""
    text = str(cell).strip()
    whole = _WHOLE_FLOAT.fullmatch(text)
    if whole:
        return whole[1]
    return text.lower() if text.lower() in ("true", "false") else text
