"""Every measure by name. To add one, write its function and list it here."""

import math
from dataclasses import replace

from rankwise.core.errors import SettingError, require_choice
from rankwise.measures import catalogue, distance
from rankwise.measures.definitions import alpha_ndcg, binary, graded
from rankwise.measures.record import HitMeasure, Need, Option, Record
from rankwise.measures.tables import aligned

_GRADE = Option(None, "a grade above 0", lambda grade: 0 < grade < math.inf)
_REL = {"rel": replace(_GRADE, default=1.0)}  # the lowest grade that is relevant
_PERSISTENCE = Option(None, "between 0 and 1", lambda p: 0 < p < 1)
_ALPHA = Option(0.5, "from 0 to 1", lambda alpha: 0 <= alpha <= 1)
_WEIGHTING = {
    "discount": Option("log", "one of log, none", lambda word: word in ("log", "none"), str),
    "rel": replace(_GRADE, needs=Need.TRUTH),
}
_ILD = Record(
    "ILD",
    distance.intra_list,
    ["ild"],
    needs=(Need.ITEMS,),
    compares_pairs=True,
    no_value="It needs two tagged items in a list.",
)
_COVERAGE = Record(
    "Coverage", catalogue.run_coverage, ["coverage"], needs=(Need.CATALOGUE,), is_whole_run=True
)

_LISTED = [
    HitMeasure("nDCG", graded.ndcg, ["ndcg"]),
    HitMeasure("P", binary.precision, ["p", "precision"], _REL),
    HitMeasure("Recall", binary.recall, ["recall", "r"], _REL),
    HitMeasure("RR", binary.reciprocal_rank, ["rr", "mrr"], _REL),
    HitMeasure("ERR", graded.err, ["err"], {"top": _GRADE}),
    HitMeasure("MAP", binary.average_precision, ["map", "ap"], _REL),
    HitMeasure("Success", binary.success, ["success", "hit-rate", "hr"], _REL),
    HitMeasure("R-precision", binary.r_precision, ["rprec", "r-precision"], _REL),
    HitMeasure("RBP", graded.rbp, ["rbp"], {"p": _PERSISTENCE, "rel": _GRADE}),
    HitMeasure("Bpref", binary.bpref, ["bpref"], _REL, reads_all_judged=True),
    HitMeasure("Judged", binary.judged, ["judged"], reads_all_judged=True),
    Record(
        "α-nDCG",
        alpha_ndcg.alpha_ndcg,
        ["alpha-ndcg"],
        {"alpha": _ALPHA} | _REL,
        needs=(Need.TRUTH,),
        is_accuracy=True,
        no_value=HitMeasure.no_value,
    ),
    _ILD,
    replace(_ILD, title="EILD", compute=distance.eild, names=["eild"], options=_WEIGHTING),
    Record(
        "EPD",
        distance.epd,
        ["epd"],
        _WEIGHTING,
        needs=(Need.ITEMS, Need.HISTORY),
        no_value="It needs a tagged item in a list, and one in that user's history.",
    ),
    Record("Novelty", catalogue.novelty, ["novelty"], needs=(Need.HISTORY,)),
    _COVERAGE,
    replace(_COVERAGE, title="Gini", compute=catalogue.gini, names=["gini"], lower_is_better=True),
]
BUILT_IN = {name: record for record in _LISTED for name in record.names}
_defined: dict[str, Record] = {}  # by users


def records() -> list[Record]:
    """Return every measure's record, the built-in ones first."""
    return [*_LISTED, *_defined.values()]


def describe() -> str:
    """Return a table of every measure's names, options, inputs and value, for help."""
    rows = [["measure", "options", "needs", "value"]]
    for record in records():
        lists = record.names, record.options, [need.name.lower() for need in record.needs]
        rows.append([*map(", ".join, lists), record.summary])
    return aligned(rows)


def record_named(name: str) -> Record:
    """Return the record with this name or alias. An underscore is as good as a hyphen.

    >>> record_named("hit_rate").name
    'success'
    """
    key = _key(name)
    named = BUILT_IN if key in BUILT_IN else _defined
    if key not in named:
        try:
            require_choice("measure", name, [known.name for known in records()])
        except SettingError as unknown:
            own = "A measure of your own needs rankwise.define_measure first."
            raise SettingError(f"{unknown} {own}") from None
    return named[key]


def register(record: Record) -> None:
    """Make a user's measure known by name, in place of any that they defined under it before."""
    _defined[_key(record.name)] = record


def require_free(name: str) -> None:
    """Refuse the name of a built-in measure, which must always mean that measure."""
    if _key(name) in BUILT_IN:
        raise SettingError(f"{name} is a built-in measure. Give yours another name.")


def _key(name: str) -> str:
    return name.replace("_", "-")
