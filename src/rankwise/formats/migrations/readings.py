"""Steps for a model's reading. Up to format 2 no type meant more than a like or its end."""

from collections.abc import Mapping, Sequence

from rankwise.data.log.vocabulary import INTEREST, SHOWN, TAKEN_BACK, UNDO, UNUSED
from rankwise.model.state import Fields, Step

_DISLIKES = ["dislike", "disliked", "dislikes", "downvote", "return", "returned", "refund"]
_DISLIKES += [
    f"{first}{between}{second}"
    for first, second in [("thumb", "down"), ("thumbs", "down"), ("not", "interested")]
    for between in ["", " ", "_", "-", "."]
]


def types_as_of_2(events: Mapping[str, float] | None, hide: Sequence[str] | None) -> Fields:
    """Return the fields that keep the vocabulary out of an old model's new events."""
    if events is None:
        meanings, otherwise = dict.fromkeys(_DISLIKES, UNDO), INTEREST
    else:
        unweighed = {name: UNDO if name in (hide or []) else SHOWN for name in events}
        meanings = unweighed | {name: INTEREST for name, weight in events.items() if weight}
        otherwise = UNUSED
    return {"meanings": meanings | {TAKEN_BACK: SHOWN}, "otherwise": otherwise}


FROM_2: dict[str, Step] = {
    "reading": lambda fields: fields | types_as_of_2(fields["events"], fields["hide"]),
}
