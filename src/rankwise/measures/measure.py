"""Measures as small values that parse from text."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from rankwise.core.errors import SettingError, require_choice
from rankwise.core.limits import MAX_LIST_LENGTH

MeasuresLike: TypeAlias = "str | Measure | Iterable[str | Measure]"

ACCURACY = ["ndcg", "p", "recall", "rr", "err", "map"]
DISTANCE = ["ild", "eild", "epd"]
WHOLE_RUN = ["coverage", "gini"]  # these have no value for a single query
NAMES = [*ACCURACY, *DISTANCE, "novelty", *WHOLE_RUN]

_ALIASES = {"precision": "p", "r": "recall", "mrr": "rr", "ap": "map"}
_OPTIONS = {
    **{name: ["rel"] for name in ("p", "recall", "rr", "map")},
    **{name: ["discount", "rel"] for name in ("eild", "epd")},
    "err": ["top"],
}
_FORM = re.compile(r"([a-z_-]+)(?:\(([^()]*)\))?(?:@([0-9]{1,18}))?")


@dataclass(frozen=True)
class Measure:
    """A measure, with its cutoff and options. Two spellings of one measure are equal.

    >>> measure = Measure.parse("P(rel=3)@5")
    >>> measure.name, measure.cutoff, measure.rel, measure.text
    ('p', 5, 3.0, 'P(rel=3)@5')
    >>> Measure.parse("MRR@10") == Measure.parse("rr(rel=1)@10")
    True
    """

    name: str
    cutoff: int | None = None  # None is the whole list
    rel: float = 1.0  # the lowest relevant grade
    top: float | None = None  # ERR's highest grade. None is the highest that was judged
    discounted: bool = False  # EILD and EPD: weigh each item by its rank
    relevant_only: bool = False  # EILD and EPD: the binary relevance model
    text: str = field(default="", compare=False)  # as it was asked for

    @staticmethod
    def parse(text: "str | Measure") -> "Measure":
        if isinstance(text, Measure):
            return text
        found = _FORM.fullmatch("".join(str(text).lower().split()))
        if not found:
            raise SettingError(
                f"Cannot read the measure {text!r}. Write one as ndcg@10, map or p(rel=3)@5."
            )
        name = _ALIASES.get(found[1], found[1])
        require_choice("measure", name, NAMES)
        cutoff = None if found[3] is None else int(found[3])
        if cutoff is not None and not 1 <= cutoff <= MAX_LIST_LENGTH:
            raise SettingError(f"The cutoff in {text} must be from 1 to {MAX_LIST_LENGTH:,}.")
        if cutoff == 1 and name in ("ild", "eild"):
            raise SettingError(f"{text} has no pair of items to compare. Use a cutoff above 1.")
        return Measure(name, cutoff, text=text.strip(), **_read_options(name, found[2], text))

    @property
    def is_accuracy(self) -> bool:
        return self.name in ACCURACY

    @property
    def is_whole_run(self) -> bool:
        return self.name in WHOLE_RUN

    @property
    def needs_truth(self) -> bool:
        return self.is_accuracy or self.relevant_only

    @property
    def lower_is_better(self) -> bool:
        return self.name == "gini"

    def __str__(self) -> str:
        return self.text


def parse_measures(measures: MeasuresLike) -> list[Measure]:
    """Parse one measure or several. A text that is repeated counts once."""
    given = [measures] if isinstance(measures, str | Measure) else list(measures)
    if not given:
        raise SettingError("Name at least one measure, such as ndcg@10.")
    return list({str(measure): measure for measure in map(Measure.parse, given)}.values())


def _read_options(name: str, listed: str | None, text: str) -> dict[str, Any]:
    allowed = _OPTIONS.get(name, [])
    given: dict[str, str] = {}
    for option in listed.split(",") if listed else []:
        key, _, value = option.partition("=")
        if key not in allowed or key in given:
            takes = f"takes {' and '.join(allowed)}, once" if allowed else "takes no options"
            raise SettingError(f"Cannot use {key!r} in {text}: {name} {takes}.")
        given[key] = value
    options: dict[str, Any] = {
        key: _read_grade(given[key], key, text) for key in ("rel", "top") if key in given
    }
    if "discount" in allowed:
        discount = given.get("discount", "log")
        require_choice("discount", discount, ["log", "none"])
        options |= {"discounted": discount == "log", "relevant_only": "rel" in given}
    return options


def _read_grade(value: str, key: str, text: str) -> float:
    try:
        grade = float(value)
    except ValueError:
        grade = math.nan
    if not 0 < grade < math.inf:
        raise SettingError(f"In {text}, {key} must be a grade above 0, as in {key}=2.")
    return grade
