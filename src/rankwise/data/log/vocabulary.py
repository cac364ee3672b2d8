"""The common types of event, as shops, feeds and analytics tools spell them."""

import re
from functools import lru_cache
from typing import NamedTuple

INTEREST, PURCHASE = "interest", "purchase"  # the two kinds of like
SHOWN = "shown"  # says nothing of the user's taste
NEGATIVE = "negative"  # takes back the pair's likes, and keeps the item out of the user's lists
UNDO = "undo"  # takes back the pair's likes, unless the item was bought
RETURN = "return"  # takes back a purchase
UNUSED = "unused"  # not known, or not named by --events
MEANINGS = (INTEREST, PURCHASE, SHOWN, NEGATIVE, UNDO, RETURN, UNUSED)
LIKES = (INTEREST, PURCHASE)

# The type given to a row that its quantity or its status shows to be a return.
TAKEN_BACK = "taken back"


class EventType(NamedTuple):
    name: str
    meaning: str
    weight: float


_PLACE = "(shopping)?(cart|basket|bag)"
_LIST = "(wish|watch|play|my)?list|favou?rites?|library|collection"
_KEEP = "(like|love|star|save|fave?|favou?rite|bookmark|follow|subscribe|pin|wish(list)?)(r?e?d|s)?"

# Each type with its spellings, less case and punctuation. The weights are a convention and were
# not tuned: they rise with what the act costs the user.
VOCABULARY = {
    EventType("view", INTEREST, 1): (
        "(quick|pre)?view(ed|s)?|pv|details?(page)?(view(ed)?)?|view(ed)?details?|visit(ed)?"
        "|browsed?|read|(play|listen|watch|stream)(ed)?(start(ed)?)?|playback(started)?|start(ed)?"
    ),
    EventType("click", INTEREST, 2): (
        "(promotion)?click(ed|s|through)?|clk|select(ed|promotion)?|open(ed)?|tap(ped)?"
    ),
    EventType("like", INTEREST, 3): (
        f"{_KEEP}|add(ed)?(to)?({_LIST})|({_LIST})add(ed)?|collect(ed)?|shared?|retweet|repost"
        "|comment(ed|created)?|reply|thumbs?up|upvoted?|recommend(ed)?|positive"
        "|(play(back)?)?(completed?|finish(ed)?)|download(ed)?|install(ed)?"
    ),
    EventType("rating", INTEREST, 3): "rated?|rating|review(ed)?",
    EventType("cart", INTEREST, 3): (
        f"(add(ed)?(to)?)?{_PLACE}(add(ed)?)?|carted|add(ed)?|atc"
        "|(begin|start(ed)?|initiated?)checkout|checkout(started|progress|step(viewed|completed))?"
        "|add(payment|shipping)info|paymentinfo(entered|submitted)"
    ),
    EventType("purchase", PURCHASE, 10): (
        "(inapp|ecommerce)?purchased?|purchases|buy|bought|order(ed|completed?|placed)?|paid|sale"
        "|(placed?|completed?)order|(purchase|checkout)completed?|transaction|conversion"
        "|book(ed|ing)|rent(ed|al)?|appl(y|ied)"
    ),
    EventType("impression", SHOWN, 0): (
        "impress(ions?|ed)?|imp|shown?|display(ed)?|expos(ed?|ure)|served|hover(ed)?|scroll(ed)?"
        f"|skip(ped)?|view(itemlist|promotion|searchresults|{_PLACE})"
        f"|(list|promotion|collection|{_PLACE})view(ed)?"
    ),
    EventType("dislike", NEGATIVE, 0): (
        "dislike[ds]?|thumbs?down|downvoted?|notinterested|negative|hated?|hide|hidden"
        "|report(ed)?|block(ed)?|dismiss(ed)?|muted?|flag(ged)?"
    ),
    EventType("remove", UNDO, 0): (
        f"un{_KEEP}|(removed?|deleted?)(from)?({_PLACE}|{_LIST}|{_KEEP})?"
        f"|({_PLACE}|{_LIST}|{_KEEP})(removed?|deleted?)"
    ),
    EventType("return", RETURN, 0): (
        "(order|purchase)?((return|refund|cancell?|void)(ed|s)?|cancell?ation|chargeback)(order)?"
        "|takenback"
    ),
}
# What was acted on may come before or after the act: Product Viewed, view_item.
_THING = "(products?|items?|articles?|content|video|track|song|post|page|(search)?result|event)?"
_PATTERNS = {kind: f"{_THING}({words}){_THING}" for kind, words in VOCABULARY.items()}
_UNKNOWN = EventType("", UNUSED, 0)
_LONGEST = 60


def event_type(name: str) -> EventType:
    """Return the common type that a name spells. One that is not known has the meaning `UNUSED`.

    >>> event_type("Product Added").name, event_type("remove_from_cart").meaning
    ('cart', 'undo')
    """
    return _UNKNOWN if len(name) > _LONGEST else _looked_up(name)


@lru_cache(maxsize=1024)
def _looked_up(name: str) -> EventType:
    letters = re.sub(r"[\W_]", "", name.casefold())
    spelt = (kind for kind, pattern in _PATTERNS.items() if re.fullmatch(pattern, letters))
    return next(spelt, _UNKNOWN)
