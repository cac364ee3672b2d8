"""The record that holds all of a measure's facts: its names, options, inputs and function.

There are three kinds, by what the function reads and returns. Each function takes the measure's
options as keywords.
"""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import Any

from rankwise.core.types import Doubles
from rankwise.data.catalogue.distances import Space
from rankwise.data.catalogue.items import Items
from rankwise.data.judgments import Judgments
from rankwise.data.log.interactions import Interactions


class Need(Enum):
    """An input beside the run. Its value completes the sentence "ndcg needs …"."""

    TRUTH = "the truth: judgments or held-out interactions."
    ITEMS = "items' tags or vectors. Give them with --items."
    HISTORY = "the training likes. Give them with --history."
    CATALOGUE = "the catalogue. Give --items or --history."


@dataclass(frozen=True)
class Evidence:
    """What lists are measured against. Whatever a measure `needs` is there."""

    truth: Judgments | None = None
    items: Items | Space | None = None
    history: Interactions | None = None
    threads: int | None = None


@dataclass(frozen=True)
class Option:
    """A setting in brackets, such as the `rel` of `p(rel=2)@5`.

    Args:
        default: Its value where the text does not name it.
        read: Turns its text into its value, or raises ValueError.
        expects: Completes the sentence "rel must be …".
        needs: An input that the measure needs only where the text names this option.
    """

    default: Any
    read: Callable[[str], Any]
    expects: str
    needs: Need | None = None


def number_option(
    default: float | None,
    expects: str,
    allows: Callable[[float], bool] = math.isfinite,
    needs: Need | None = None,
) -> Option:
    """Return an option whose value is a number that `allows` accepts.

    >>> number_option(0.5, "from 0 to 1", lambda share: 0 <= share <= 1).read("0.25")
    0.25
    """

    def read(text: str) -> float:
        if not allows(float(text)):
            raise ValueError(text)
        return float(text)

    return Option(default, read, expects, needs)


def grade_option(default: float | None, needs: Need | None = None) -> Option:
    """Return an option whose value is a grade above 0."""
    return number_option(default, "a grade above 0", lambda grade: 0 < grade < math.inf, needs)


def choice_option(*choices: str) -> Option:
    """Return an option whose value is one of some words. The first is its default."""

    def read(text: str) -> str:
        if text not in choices:
            raise ValueError(text)
        return text

    return Option(choices[0], read, f"one of {', '.join(choices)}")


REL = grade_option(1.0)  # the lowest grade that is relevant


@dataclass(frozen=True, kw_only=True, eq=False)
class Record:
    """What every kind of measure declares.

    Args:
        name: How a user writes it, in lower case.
        title: How a report writes it.
        summary: Its value in one line, for help.
        aliases: Other names for it.
        options: What it takes in brackets.
        needs: The inputs that it reads beside the run.
        is_accuracy: It says how well a list meets the truth, so a judged query with no list
            scores 0, and settings can be tuned for it.
        is_forecastable: It follows from a list's grades alone.
        compares_pairs: It needs two items in a list.
        no_value: What a list lacks if it gets NaN.
        source: The user's function that it was made from, if any.
    """

    name: str
    title: str
    summary: str
    aliases: tuple[str, ...] = ()
    options: Mapping[str, Option] = field(default_factory=dict)
    needs: tuple[Need, ...] = ()
    is_accuracy: bool = False
    is_forecastable: bool = False
    lower_is_better: bool = False
    compares_pairs: bool = False
    no_value: str = "It needs a list that is not empty."
    source: Callable[..., Any] | None = None


@dataclass(frozen=True, kw_only=True, eq=False)
class HitMeasure(Record):
    """A measure of the places and grades of a list's judged items.

    Args:
        compute: `(block, cutoff, **options)` gives a value for each list of a `hits.Block`.
        reads_all_judged: Its hits include the grades of 0, and those below 0 as -1.
    """

    compute: Callable[..., Doubles]
    reads_all_judged: bool = False
    needs: tuple[Need, ...] = (Need.TRUTH,)
    is_accuracy: bool = True
    is_forecastable: bool = True
    no_value: str = "It needs a judged query."


@dataclass(frozen=True, kw_only=True, eq=False)
class ListMeasure(Record):
    """A measure of the items in each list.

    Args:
        compute: `(run, evidence, cutoff, **options)` gives a value for each list, or NaN. The run
            is already cut, and the cutoff is None where the measure names none.
    """

    compute: Callable[..., Doubles]


@dataclass(frozen=True, kw_only=True, eq=False)
class RunMeasure(Record):
    """A measure of a whole run, which has no value for one query.

    Args:
        compute: `(run, evidence, **options)` gives the value. The run is already cut.
    """

    compute: Callable[..., float]
