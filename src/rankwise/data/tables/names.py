"""The usual names of each role's column, in order of preference, as `plain` leaves them."""

import re

_ENVELOPE = r"^(properties|payload|data|context|params|attributes|_source|fields|meta(data)?)\."
_SUFFIX = r"(:(token|float)(_seq)?|(?<=\w)\s*\([^()]*\)|\.\$\w+)$"


def plain(name: str) -> str:
    """Drop case, spacing, punctuation, an envelope at the start, and a type or unit at the end.

    >>> plain("Movie ID"), plain("user_id:token"), plain("Rating (1-5)"), plain("Unnamed: 0")
    ('movieid', 'userid', 'rating', '')
    """
    bare = re.sub(f"{_ENVELOPE}|{_SUFFIX}", "", name.strip().casefold())
    bare = re.sub(r"[\W_]", "", bare)
    return "" if re.fullmatch(r"unnamed\d+|indexlevel\d+", bare) else bare


def _names(starts: str, ends: str = "") -> list[str]:
    """Join each start to each end. A dash stands for nothing."""
    pairs = [start + end for end in ends.split() or [""] for start in starts.split()]
    return [pair.replace("-", "") for pair in pairs]


# A column of ids is preferred to a bare noun, which may hold words. A role's own name comes early.
_PEOPLE = "customer member reviewer account"
_GOODS = "movie film anime product book track song video article game show"
_TEXTS = "doc document corpus passage business"
USER = _names("userid userids user uid username") + _names(_PEOPLE, "id ids no number -")
USER += _names("userpseudo visitor fullvisitor anonymous distinct client shopper buyer", "id")
QUERY = _names("queryid queryids qid") + _names("topic search srch request", "id ids")
QUERY += _names("query topic search request")
QUERY_WORDS = _names("query querytext querystring userquery searchquery searchterm searchkeyword")
ITEM_IDS = [*_names(_GOODS, "id ids"), *_names("asin isbn docno"), *_names(_TEXTS, "id ids")]
ITEM_IDS += _names("pid parentasin sku skuid") + _names("item product stock", "code no number")
ITEM = _names("itemid itemids item iid") + ITEM_IDS + _names(f"{_GOODS} {_TEXTS}")
ITEM += _names("content news post recipe listing app object", "id")
ITEM += _names("lineitem variant product item", "sku")
LISTED = _names("items products movies docs documents recommendations recs recommended")
LISTED += _names("recommendeditems prediction predictions results hits history sequence")
FIRST_OF_MANY = _names("item rec recommendation top rank", "0 1")
LISTED += FIRST_OF_MANY + [name for name in ITEM if name.endswith("ids")]

RATING = _names("rating ratings stars userrating bookrating feedback overall starrating")
RATING += _names("reviewrating reviewscore thumbs thumb")
GRADE = _names("grade relevance rel label relevancy judgment judgement target")
LIKED = ["liked", *GRADE, *_names("- is", "click clicked like liked purchased")]
LIKED += _names("isrecommended votedup clicks plays playcount")
QUANTITY = _names("quantity qty units lineitemquantity itemquantity quantityordered qtyordered")
_EVENTS = "event action behavior behaviour interaction activity"
EVENT = [*_names(_EVENTS, "type - name"), *_names("feedback transaction engagement", "type")]
EVENT += ["eventaction", "reaction", "type"]
STATUS = _names("order financial payment transaction return item -", "status")
STATUS += _names("is - was", "cancelled canceled returned refunded")
STATUS += _names("cancelledat canceledat returnedat refundedat orderstate")
# A number may count a user's own orders, where an id is in no order.
BASKET = _names("basket order invoice transaction receipt", "number no id -")
STEP = _names("seq seqno sequencenumber eventnumber eventsequence hitnumber")
# What stands for the user in a log that names none.
VISIT = _names("email customeremail sessionid session usersession visitid")
RANK = _names("rank position pos ranking")
SCORE = _names("score scores prediction pred similarity sim")
DISTANCE = _names("distance dist distances cosinedistance l2distance vectordistance")
SUBTOPIC = _names("subtopic intent aspect", "id -")

# Not view, play or watch, whose times are lengths. A finer time is preferred to a day.
_ACTS = "- event interaction action order purchase invoice transaction review rating click visit"
DAY = _names(_ACTS, "date day") + _names("dt tdat")
TIME = _names(_ACTS, "timestamp time datetime ts") + _names("timestamp time ts", "ms us micros utc")
TIME += _names("created rated occurred ordered purchased clicked viewed", "at")
TIME += _names("unix", "time timestamp reviewtime") + _names(_ACTS, "date")
TIME += ["tdat", "dt", "timestamps"]
TIME.sort(key=lambda name: name == "reviewtime")  # a day in words, beside unixReviewTime

TAGS = _names("genres genre tags tag categories category keywords topics labels")
TITLE = _names("title name movietitle itemtitle itemname productname moviename")
VECTOR = _names("vector embedding embeddings factors")
GROUP = _names("group artist seller brand studio author publisher vendor provider", "id ids -")

# Columns that say whether an item can be listed. Only stock may be any number.
STOCK = _names("stock inventory", "- level count quantity qty") + _names("available availability")
STOCK += [*_names("- qty quantity units", "instock onhand available"), "variantinventoryqty"]
STOCK += QUANTITY
BANNED = _names("- is", "banned blocked excluded exclude")
UNAVAILABLE = _names("- is", "retired discontinued deleted archived hidden disabled inactive")
UNAVAILABLE += _names("- is", "outofstock soldout unavailable") + BANNED
ITEM_STATUS = _names("- stock product item listing availability inventory", "status")
# In a table of items, a quantity may be the size of a pack.
AVAILABILITY = [name for name in STOCK if name not in QUANTITY]
AVAILABILITY += [*_names("- is", "active enabled published visible allowed eligible")]
AVAILABILITY += [*_names("is", "available instock"), *UNAVAILABLE, *ITEM_STATUS]
