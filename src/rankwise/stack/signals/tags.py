"""How much a candidate's tags are those of the user's likes."""

from dataclasses import dataclass, replace

import numpy as np

from rankwise.core.jit import kernel
from rankwise.core.ragged import keep_entries, offsets_of, place_in_row, row_of_each, take_rows
from rankwise.core.stored import require, require_codes, require_finite, require_offsets
from rankwise.core.types import Codes, Offsets, Singles
from rankwise.data.catalogue.items import Items
from rankwise.data.log.histories import Histories
from rankwise.data.run import Run
from rankwise.pipeline.added import AddedItems
from rankwise.pipeline.recency import Decays, Recent
from rankwise.pipeline.selection import Exclusions
from rankwise.pipeline.source import Pool, Signals
from rankwise.sources.neighbours import Neighbours
from rankwise.stack.signals.views import RecencySource, by_view

_ITEMS_PER_TAG = 100  # the most that one tag puts forward, so that a common tag costs little


@dataclass(frozen=True, eq=False)
class TagSource(RecencySource, kind="tag-source"):
    """Cosines of tags weighted by their inverse document frequency.

    `offsets`, `tag` and `weight` hold each item's row, and `starts`, `item` and `appeal` each
    tag's most popular items. `terms` says whether they are the `items`' tags or words.
    """

    terms: str
    items: Items | None
    offsets: Offsets
    tag: Codes
    weight: Singles
    starts: Offsets
    item: Codes
    appeal: Singles

    @staticmethod
    def of(views: Decays, terms: str, items: Items, prior: Singles) -> "TagSource":
        """Build from each item's distinct tags or words, and how much each item is in demand."""
        offsets, tag = terms_of(items)[terms]
        owner, count = row_of_each(offsets), np.bincount(tag)
        weight = np.log1p(len(prior) / count[tag])
        weight /= np.sqrt(np.bincount(owner, weight**2))[owner]
        order = np.lexsort((-prior[owner], tag))
        order = order[place_in_row(offsets_of(count)) < _ITEMS_PER_TAG]
        starts = offsets_of(np.minimum(count, _ITEMS_PER_TAG))
        appeal = weight * (prior[owner] / prior.mean() + 0.1) ** 0.25
        rows = offsets, tag, weight.astype(np.float32)
        columns = starts, owner[order], appeal[order].astype(np.float32)
        return TagSource(views, terms, items, *rows, *columns)

    def top(self, histories: Histories, n: int, exclusions: Exclusions, threads: int | None) -> Run:
        by_tag = Neighbours(self.starts, self.item, self.appeal)
        profiles = self._profiles(histories)
        return by_tag.top(histories.users, histories.items, profiles, n, exclusions, threads)

    def signals(self, name: str, pool: Pool) -> Signals:
        found = _cosines(*self._rows, self._profiles(pool.histories), pool.offsets, pool.item)
        return by_view(name, found) | {f"share of its {name} that the user knows": found[-1]}

    def between(self, items: Codes, liked: Codes) -> Singles:
        offsets, at = take_rows(self.offsets, items)
        alone = Recent(offsets, self.tag[at], self.weight[at, None])
        pairs = np.arange(len(items) + 1) * len(liked), np.tile(liked, len(items))
        return np.asarray(_cosines(*self._rows, alone, *pairs)[0].reshape(len(items), len(liked)))

    def extended(self, added: AddedItems) -> "TagSource":
        """Added items are weighed by the earlier counts. The content source puts them forward."""
        if self.items is None:
            more = len(added.catalogue) + 1 - len(self.offsets)
            return replace(self, offsets=np.pad(self.offsets, (0, more), "edge"))
        items = added.appended_to(self.items)
        offsets, tag = terms_of(items)[self.terms]
        earlier = len(self.offsets) - 1
        count = np.bincount(self.tag, minlength=tag.max(initial=0) + 1)
        more, tag = offsets[earlier:] - offsets[earlier], tag[offsets[earlier] :]
        owner, weight = row_of_each(more), np.log1p(earlier / np.maximum(count[tag], 1))
        weight /= np.sqrt(np.bincount(owner, weight**2))[owner]
        known = count[tag] > 0
        return replace(
            self,
            items=items,
            offsets=np.append(self.offsets, self.offsets[-1] + keep_entries(more, known)[1:]),
            tag=np.append(self.tag, tag[known]),
            weight=np.append(self.weight, weight[known].astype(np.float32)),
        )

    @property
    def _rows(self) -> tuple[Offsets, Codes, Singles, int]:
        return self.offsets, self.tag, self.weight, len(self.starts) - 1

    def _profiles(self, histories: Histories) -> Recent:
        return histories.once(self, lambda: Recent(*_profiles(*self._rows, self.recent(histories))))

    def require_fits(self, training: Histories) -> None:
        super().require_fits(training)
        items, tags = len(training.items), len(self.starts) - 1
        require(tags >= 0, "there are no tags")
        require_offsets("the items' tags", self.offsets, items, len(self.tag))
        require_offsets("the tags' items", self.starts, tags, len(self.item))
        require_codes("a tag", self.tag, tags)
        require_codes("a tag's item", self.item, items)
        require_finite("the tags' weights", self.weight, np.float32, len(self.tag))
        require_finite("the tags' appeal", self.appeal, np.float32, len(self.item))


def terms_of(items: Items) -> dict[str, tuple[Offsets, Codes]]:
    """Return whichever of their tags and words the items have, by the name of its source."""
    terms = {}
    if items.tags is not None:
        terms["tags"] = items.tags.offsets, items.tags.tag
    if items.words is not None:
        terms["words"] = items.words.offsets, items.words.word
    return terms


@kernel
def _profiles(
    starts: Offsets, tag: Codes, weight: Singles, tags: int, recent: Recent
) -> tuple[Offsets, Codes, Singles]:
    """Return each user's distinct tags, and their weight in each view."""
    views, users = recent.weight.shape[1], len(recent.offsets) - 1
    size = 0
    for liked in recent.item:
        size = min(size + starts[liked + 1] - starts[liked], users * tags)
    offsets, own = np.zeros(users + 1, np.int64), np.empty(size, np.int32)
    sums, place, count = np.zeros((size, views), np.float32), np.full(tags, -1, np.int64), 0
    for user in range(users):
        for like in range(recent.offsets[user], recent.offsets[user + 1]):
            for entry in range(starts[recent.item[like]], starts[recent.item[like] + 1]):
                if place[tag[entry]] < offsets[user]:
                    place[tag[entry]], own[count] = count, tag[entry]
                    count += 1
                for view in range(views):
                    sums[place[tag[entry]], view] += recent.weight[like, view] * weight[entry]
        offsets[user + 1] = count
    return offsets, own[:count], sums[:count]


@kernel
def _cosines(
    starts: Offsets,
    tag: Codes,
    weight: Singles,
    tags: int,
    profiles: Recent,
    offsets: Offsets,
    item: Codes,
) -> Singles:
    """Return each candidate's mean cosine with the likes in each view, and then its known share."""
    views = profiles.weight.shape[1]
    found, place = np.zeros((views + 1, len(item)), np.float32), np.full(tags, -1, np.int64)
    for user in range(len(offsets) - 1):
        for at in range(profiles.offsets[user], profiles.offsets[user + 1]):
            place[profiles.item[at]] = at
        for pair in range(offsets[user], offsets[user + 1]):
            for entry in range(starts[item[pair]], starts[item[pair] + 1]):
                at = place[tag[entry]]
                if at >= profiles.offsets[user]:
                    found[views, pair] += weight[entry] ** 2
                    for view in range(views):
                        found[view, pair] += profiles.weight[at, view] * weight[entry]
    return found
