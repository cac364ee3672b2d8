"""Every measure by name. To add one, write its record in a file and list it here."""

from rankwise.core.errors import SettingError, require_choice
from rankwise.measures import catalogue, distance
from rankwise.measures.definitions import (
    alpha_ndcg,
    average_precision,
    bpref,
    counts,
    err,
    judged,
    ndcg,
    rbp,
    reciprocal_rank,
)
from rankwise.measures.record import Record
from rankwise.measures.tables import aligned

_LISTED = [
    ndcg.NDCG,
    counts.PRECISION,
    counts.RECALL,
    reciprocal_rank.RR,
    err.ERR,
    average_precision.MAP,
    counts.SUCCESS,
    counts.R_PRECISION,
    rbp.RBP,
    bpref.BPREF,
    judged.JUDGED,
    alpha_ndcg.ALPHA_NDCG,
    distance.ILD,
    distance.EILD,
    distance.EPD,
    catalogue.NOVELTY,
    catalogue.COVERAGE,
    catalogue.GINI,
]
BUILT_IN = {name: record for record in _LISTED for name in (record.name, *record.aliases)}
_defined: dict[str, Record] = {}  # by users


def records() -> list[Record]:
    """Return every measure's record, the built-in ones first."""
    return [*_LISTED, *_defined.values()]


def describe() -> str:
    """Return a table of every measure's names, options, inputs and value, for help."""
    rows = [["measure", "options", "needs", "value"]]
    for record in records():
        names, needs = [record.name, *record.aliases], [need.name.lower() for need in record.needs]
        rows.append([", ".join(names), ", ".join(record.options), ", ".join(needs), record.summary])
    return aligned(rows)


def record_named(name: str) -> Record:
    """Return the record with this name or alias. An underscore is as good as a hyphen.

    >>> record_named("hit_rate").name
    'success'
    """
    record = BUILT_IN.get(_key(name)) or _defined.get(_key(name))
    if record is None:
        try:
            require_choice("measure", name, [known.name for known in records()])
        except SettingError as unknown:
            own = "A measure of your own needs rankwise.define_measure first."
            raise SettingError(f"{unknown} {own}") from None
    assert record is not None
    return record


def register(record: Record) -> None:
    """Make a user's measure known by name, in place of any that they defined under it before."""
    require_free(record.name)
    _defined[_key(record.name)] = record


def require_free(name: str) -> None:
    """Refuse the name of a built-in measure, which must always mean that measure."""
    if _key(name) in BUILT_IN:
        raise SettingError(f"{name} is a built-in measure. Give yours another name.")


def _key(name: str) -> str:
    return name.replace("_", "-")
