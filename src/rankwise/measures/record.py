"""The record that holds all of a measure's facts: its names, options, inputs and function."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import Any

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
        expects: Completes the sentence "rel must be …".
        allows: Says whether a value is one of those.
        convert: Turns its text into a value, or raises ValueError.
        needs: An input that the measure needs only where the text names this option.
    """

    default: Any
    expects: str
    allows: Callable[[Any], bool]
    convert: Callable[[str], Any] = float
    needs: Need | None = None


@dataclass(frozen=True, eq=False)
class Record:
    """A measure of the items in each list, or in a whole run.

    Args:
        title: How a report writes it.
        compute: `(run, evidence, cutoff, **options)` gives a value for each list, or NaN. The run
            is already cut, and the cutoff is None where the measure names none.
        names: How a user writes it, in lower case. The first is its usual name.
        options: What it takes in brackets.
        needs: The inputs that it reads beside the run.
        is_accuracy: It says how well a list meets the truth, so a judged query with no list
            scores 0, and settings can be tuned for it.
        is_whole_run: `compute` gives one number, and no query has a value of its own.
        compares_pairs: It needs two items in a list.
        no_value: What a list lacks if it gets NaN.
        source: The user's function that it was made from, if any.
    """

    title: str
    compute: Callable[..., Any]
    names: list[str]
    options: Mapping[str, Option] = field(default_factory=dict)
    needs: tuple[Need, ...] = ()
    is_accuracy: bool = False
    is_whole_run: bool = False
    lower_is_better: bool = False
    compares_pairs: bool = False
    no_value: str = "It needs a list that is not empty."
    source: Callable[..., Any] | None = None

    @property
    def name(self) -> str:
        return self.names[0]

    @property
    def summary(self) -> str:
        """Its value in one line, for help."""
        return (inspect.getdoc(self.source or self.compute) or "").partition("\n")[0].rstrip(".")

    @property
    def is_forecastable(self) -> bool:
        """Whether it follows from a list's grades alone, whatever the judges are shown."""
        return isinstance(self, HitMeasure) and not self.reads_all_judged


@dataclass(frozen=True, eq=False)
class HitMeasure(Record):
    """A measure of the places and grades of a list's judged items.

    Args:
        compute: `(hits, convention, cutoff, **options)` gives a value for each list of the `Hits`.
        reads_all_judged: Its hits include the grades of 0, and those below 0 as -1.
    """

    needs: tuple[Need, ...] = (Need.TRUTH,)
    is_accuracy: bool = True
    no_value: str = "It needs a judged query."
    reads_all_judged: bool = False
