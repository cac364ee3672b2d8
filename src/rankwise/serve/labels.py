"""What an answer says of each item, held as plain values so that no request needs a table."""

import heapq
import math
from collections.abc import Iterable
from functools import cached_property
from itertools import pairwise

from rankwise.core.types import Doubles
from rankwise.data.catalogue.items import Items
from rankwise.data.ids import Ids
from rankwise.data.run import Run
from rankwise.serve.answers import Fields
from rankwise.text.index.analysis import words_in


class Labels:
    """Each item's id, title and tags, by its code.

    Args:
        ids: The items.
        items: Their descriptions, in the same order.

    >>> items = Items.from_frame({"item": [7, 8], "title": ["Green tea", "Red mug"]}, text="title")
    >>> Labels(items.ids, items).search("TEA gre", 5)
    [{'item': 7, 'title': 'Green tea'}]
    """

    def __init__(self, ids: Ids, items: Items | None = None) -> None:
        self.ids = ids.to_list()
        self.titles = None if items is None or items.titles is None else items.titles.to_list()
        self.tags = None if items is None or items.tags is None else items.tags.to_lists()

    def of(self, codes: Iterable[int]) -> list[Fields]:
        """Return the fields of a `Described` for each code."""
        entries, ids, titles, tags = [], self.ids, self.titles, self.tags
        for code in codes:
            entry = {"item": ids[code]}
            if titles is not None and (title := titles[code]) is not None:
                entry["title"] = title
            if tags is not None:
                entry["tags"] = tags[code]
            entries.append(entry)
        return entries

    def lists(self, run: Run, propensities: Doubles | None = None) -> list[Fields]:
        """Return the fields of a `RankedList` for each of a run's lists, with no query yet."""
        entries = self.of(run.item.tolist())
        columns = {"score": run.score, "model_score": run.model_score, "because": run.because}
        for name, cells in columns.items():
            if cells is not None:
                for entry, cell in zip(entries, cells.tolist(), strict=True):
                    entry[name] = cell
        for name, cells in {"chance": run.chance, "propensity": propensities}.items():
            if cells is not None:
                for entry, cell in zip(entries, cells.tolist(), strict=True):
                    if not math.isnan(cell):
                        entry[name] = cell
        lists = [entries[start:stop] for start, stop in pairwise(run.offsets.tolist())]
        for listed in lists:
            for rank, entry in enumerate(listed, 1):
                entry["rank"] = rank
        return [{"items": listed, "forecasts": []} for listed in lists]

    def search(self, text: str, limit: int, offset: int = 0) -> list[Fields]:
        """Return the items whose title or id holds every word, best first. Accents are ignored.

        An exact id leads. Then come the titles with the most whole words, the most words that
        start alike, the earliest match and the fewest letters.
        """
        wanted, words, texts = text.strip().casefold(), words_in(text), self._searchable
        if not wanted:
            return self.of(range(len(self.ids))[offset : offset + limit])
        whole, starts = [f" {word} " for word in words], [f" {word}" for word in words]

        def distance(code: int) -> tuple[int, ...]:
            own = texts[code]
            matched = sum(each in own for each in whole), sum(each in own for each in starts)
            return -matched[0], -matched[1], own.find(words[0]), len(own)

        exact = [code for code, item in enumerate(self.ids) if str(item).casefold() == wanted]
        matches = range(len(texts) if words else 0)
        found = (code for code in matches if all(word in texts[code] for word in words))
        best = dict.fromkeys(exact + heapq.nsmallest(offset + limit, found, distance))
        return self.of(list(best)[offset : offset + limit])

    @cached_property
    def names(self) -> list[str]:
        """Each item's title, or else its id."""
        titles = self.titles or [None] * len(self.ids)
        return [title or str(item) for item, title in zip(self.ids, titles, strict=True)]

    @cached_property
    def _searchable(self) -> list[str]:
        pairs = zip(self.ids, self.names, strict=True)
        return [f" {' '.join(words_in(f'{name} {item}'))} " for item, name in pairs]
