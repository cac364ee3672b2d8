"""What an answer says of each item, held as plain values so that no request needs a table."""

import math
from collections.abc import Iterable
from functools import cached_property
from itertools import islice, pairwise

from rankwise.data.catalogue.items import Items
from rankwise.data.ids import Ids
from rankwise.data.run import Run
from rankwise.serve.answers import Fields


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
        entries = []
        for code in codes:
            entry = {"item": self.ids[code]}
            if self.titles is not None and self.titles[code] is not None:
                entry["title"] = self.titles[code]
            if self.tags is not None:
                entry["tags"] = self.tags[code]
            entries.append(entry)
        return entries

    def lists(self, run: Run) -> list[Fields]:
        """Return the fields of a `RankedList` for each of a run's lists, with no query yet."""
        entries = self.of(run.item.tolist())
        own = None if run.model_score is None else run.model_score.tolist()
        because = None if run.because is None else run.because.tolist()
        columns = {"score": run.score.tolist(), "model_score": own, "because": because}
        for name, cells in columns.items():
            for entry, cell in zip(entries, cells or [], strict=False):
                entry[name] = cell
        chances = [] if run.chance is None else run.chance.tolist()
        for entry, chance in zip(entries, chances, strict=False):
            if not math.isnan(chance):
                entry["chance"] = chance
        lists = [entries[start:stop] for start, stop in pairwise(run.offsets.tolist())]
        for listed in lists:
            for rank, entry in enumerate(listed, 1):
                entry["rank"] = rank
        return [{"items": listed, "forecasts": []} for listed in lists]

    def search(self, text: str, limit: int) -> list[Fields]:
        """Return the first items whose title or id holds every word, an exact id first."""
        words, texts = text.casefold().split(), self._searchable
        exact = f"{' '.join(words)}\n"
        codes = [code for code, own in enumerate(texts) if own.startswith(exact)]
        matches = (code for code, own in enumerate(texts) if all(word in own for word in words))
        codes += islice(matches, limit)
        return self.of(list(dict.fromkeys(codes))[:limit])

    @cached_property
    def names(self) -> list[str]:
        """Each item's title, or else its id."""
        titles = self.titles or [None] * len(self.ids)
        return [title or str(item) for item, title in zip(self.ids, titles, strict=True)]

    @cached_property
    def _searchable(self) -> list[str]:
        pairs = zip(self.ids, self.names, strict=True)
        return [f"{item}\n{name}".casefold() for item, name in pairs]
