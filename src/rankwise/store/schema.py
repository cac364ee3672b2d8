"""The store's tables. A change to them needs a new `VERSION`, and a step from the old one.

Each change takes the next `position` from the one row of `head`, whose lock it holds until it
commits. So positions become visible in order, and a reader may ask for those above the last one
that it saw. PostgreSQL's own sequences do not promise that.
"""

from sqlalchemy import BigInteger, Column, Double, Integer, LargeBinary, MetaData, Table, Text

VERSION = 1

metadata = MetaData()

_Position = BigInteger().with_variant(Integer, "sqlite")  # only then is it SQLite's own row id

head = Table(
    "rankwise_store",
    metadata,
    Column("version", Integer, nullable=False),
    Column("name", Text, nullable=False),  # random. A model records how far it read, by this name.
    Column("position", BigInteger, nullable=False),
    Column("items_changed", BigInteger, nullable=False),
    Column("last_erasure", BigInteger, nullable=False),
)

events = Table(
    "rankwise_events",
    metadata,
    Column("position", _Position, primary_key=True, autoincrement=False),
    Column("person", Text, nullable=False, index=True),
    Column("item", Text, nullable=False),
    Column("time", Double, nullable=False),
    Column("event", Text),
    Column("rating", Double),
    Column("weight", Double),
    Column("value", Double),
    Column("id", Text, unique=True),
    Column("session", Text),
    Column("received", Double, nullable=False),
    Column("first_position", BigInteger),  # of a guest's event, which has since joined a user
)

sessions = Table(
    "rankwise_sessions",
    metadata,
    Column("session", Text, primary_key=True),
    Column("person", Text, nullable=False, index=True),
    Column("received", Double, nullable=False),
)

lists = Table(
    "rankwise_lists",
    metadata,
    Column("session", Text, primary_key=True),
    Column("time", Double, nullable=False),
    Column("person", Text, nullable=False, index=True),
    Column("query", Text),  # None where it is the person
    Column("model", Text, nullable=False),
    Column("route", Text, nullable=False),
    Column("arm", Text),
    Column("experiment", Text),  # JSON: its name, shares and cards
    Column("entries", Text, nullable=False),  # JSON: each item with its position, score and chance
)

items = Table(
    "rankwise_items",
    metadata,
    Column("item", Text, primary_key=True),
    Column("position", BigInteger, nullable=False, index=True),
    Column("fields", Text, nullable=False),  # JSON: all that has been said of it
)

erasures = Table(
    "rankwise_erasures",
    metadata,
    Column("digest", LargeBinary, primary_key=True),
    Column("position", BigInteger, nullable=False, index=True),
    Column("time", Double, nullable=False),
)
