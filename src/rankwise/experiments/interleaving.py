"""One list from two arms' lists, such that a click on it is a vote for one of them.

This is the team draft of Radlinski, Kurup and Joachims (2008). In each round both arms offer their
best item that still fits, and a coin decides whose comes first. An item that both offer, or that
only one arm is left to offer, is credited to neither. So each credited place is as likely to be one
arm's as the other's, and clicks that ignore the items favour neither.
"""

from collections.abc import Callable, Collection, Hashable, Mapping, Sequence
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from rankwise.data.catalogue.items import Items
from rankwise.data.ids import Ids
from rankwise.data.run import Run
from rankwise.experiments.assignment import uniform
from rankwise.rules.spacing import Spacing

Item = TypeVar("Item", bound=Hashable)


class Pick(NamedTuple, Generic[Item]):
    """An item of the drafted list, and the arm that a click on it is credited to, if any."""

    item: Item
    arm: str | None


def team_draft(
    lists: Mapping[str, Sequence[Item]],
    n: int,
    key: object,
    *,
    pinned: Collection[Item] = (),
    items: Items | None = None,
    max_per_group: int | None = None,
    min_distance: float | None = None,
) -> list[Pick[Item]]:
    """Draft a list of up to n items.

    Args:
        lists: Two arms' lists, each made under the request's rules. Filters and boosts then hold.
        n: The length to fill.
        key: Its text decides the coins. The same key and lists give the same draft.
        pinned: Items that keep the places they have in those lists. They are no arm's.
        items: Groups and distances, for the two limits.
        max_per_group, min_distance: Limits that the drafted list keeps as a whole.

    >>> drafted = team_draft({"old": "abcd", "new": "adcb"}, 3, "ann")
    >>> drafted[0], sorted(drafted[1:])
    (Pick(item='a', arm=None), [Pick(item='b', arm='old'), Pick(item='d', arm='new')])
    """
    pin_places = {
        item: place
        for own in lists.values()
        for place, item in enumerate(own[:n])
        if item in pinned
    }
    limits = _limits(lists, items, max_per_group, min_distance)
    taken = dict.fromkeys(pin_places)

    def fits(item: Item) -> bool:
        return item not in taken and len(taken) < n and limits([*taken, item])

    picks: list[Pick[Item]] = []
    waiting = {arm: list(reversed(own)) for arm, own in lists.items()}
    while True:
        for own in waiting.values():
            while own and not fits(own[-1]):
                own.pop()
        offers = [Pick(own[-1], arm) for arm, own in waiting.items() if own]
        if not offers:
            break
        if len({offer.item for offer in offers}) == 1:
            offers = [Pick(offers[0].item, None)]
        elif uniform(key, len(picks)) < 0.5:
            offers.reverse()
        for offer in offers:
            if fits(offer.item):
                taken[offer.item] = None
                picks.append(offer)
    for item in sorted(pin_places, key=pin_places.__getitem__):
        picks.insert(pin_places[item], Pick(item, None))
    return picks


def _limits(
    lists: Mapping[str, Sequence[Item]],
    items: Items | None,
    max_per_group: int | None,
    min_distance: float | None,
) -> Callable[[list[Item]], bool]:
    """Return a test of whether a list's last item keeps the limits with those before it."""
    if max_per_group is None and not min_distance:
        return lambda _: True
    offered = list(dict.fromkeys(item for own in lists.values() for item in own))
    codes, ids = {item: code for code, item in enumerate(offered)}, Ids.of(offered)
    spacing = Spacing.of(None if items is None else items.aligned(ids), max_per_group, min_distance)
    query = Ids.of([0])

    def keeps(listed: list[Item]) -> bool:
        item = np.array([codes[each] for each in listed], np.int32)
        run = Run(query, ids, np.array([0, len(item)]), item, np.zeros(len(item)))
        return spacing is None or bool(spacing.within(run, len(item))[-1])

    return keeps
