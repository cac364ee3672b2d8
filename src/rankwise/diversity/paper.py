"""The settings of Wasilewski and Hurley (2016), as a preset."""

from dataclasses import replace
from typing import Any

from rankwise.core.errors import InputError
from rankwise.core.progress import note
from rankwise.data.catalogue.items import Items
from rankwise.data.log.interactions import Interactions

RANKALS: dict[str, Any] = {
    "factors": 20,
    "iterations": 10,
    "regularisation": 0,
    "importance": 1,
    "horizon": "none",
}
MIN_RATING = 5.0
MMR_STRENGTH = 0.5
CANDIDATES_PER_PLACE = 2


def as_in_the_paper(data: Interactions, items: Items | None) -> Interactions:
    """Five-star ratings are the likes, unless the caller chose otherwise. Untagged items go."""
    is_unmarked = data.liked is None or data.reading.scale is not None
    if data.reading.min_rating is None and data.rating is not None and is_unmarked:
        note(f"The paper's preset takes ratings of {MIN_RATING:g} or more as the likes.")
        if not (data.rating >= MIN_RATING).any():
            raise InputError("No rating is 5 or more. Say which are likes with --min-rating.")
        reading = replace(data.reading, min_rating=MIN_RATING)
        data = Interactions.of(data.events.read_as(reading))
    if items is None:
        return data
    tagged = items.aligned(data.items).tagged[data.item]
    return data.keep(tagged) if tagged.any() else data
