"""A measure with its cutoff and options, as a small value that parses from text."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

from rankwise.core.errors import SettingError
from rankwise.core.limits import MAX_LIST_LENGTH
from rankwise.core.types import Doubles
from rankwise.data.run import Run
from rankwise.measures.conventions import Convention
from rankwise.measures.custom import NAME, record_of
from rankwise.measures.hits import WHOLE_LIST, Hits
from rankwise.measures.record import Evidence, Need, Record
from rankwise.measures.registry import BUILT_IN, record_named, records

MeasureLike: TypeAlias = "str | Measure | Callable[..., Any]"
MeasuresLike: TypeAlias = "MeasureLike | Iterable[MeasureLike]"

_FORM = re.compile(rf"({NAME})(?:\(([^()]*)\))?(?:@([0-9]{{1,18}}))?")


@dataclass(frozen=True)
class Measure:
    """A measure, with its cutoff and options. Two spellings of one measure are equal.

    >>> measure = Measure.parse("P(rel=3)@5")
    >>> measure.name, measure.cutoff, measure.options, measure.text
    ('p', 5, {'rel': 3.0}, 'P(rel=3)@5')
    >>> Measure.parse("MRR@10") == Measure.parse("rr(rel=1)@10")
    True
    """

    name: str
    cutoff: int | None  # None is the whole list
    options: dict[str, Any] = field(hash=False)  # every one, named or not
    text: str = field(compare=False)  # as it was asked for
    # A user's record goes where the measure goes, since another process has no name for it.
    custom: Record | None = field(default=None, compare=False, repr=False)

    @staticmethod
    def parse(text: MeasureLike) -> "Measure":
        """Read `name(option=value,...)@cutoff`, or take a function as `define_measure` would."""
        if isinstance(text, Measure):
            return text
        if callable(text):
            defined = [record for record in records() if record.source is text]
            record = defined[-1] if defined else record_of(text)
            return Measure(record.name, None, _read_options(record, "", ""), record.title, record)
        found = _FORM.fullmatch("".join(str(text).lower().split()))
        if not found:
            raise SettingError(
                f"Cannot read the measure {text!r}. Write one as ndcg@10, map or p(rel=3)@5."
            )
        record = record_named(found[1])
        cutoff = None if found[3] is None else int(found[3])
        if cutoff is not None and not 1 <= cutoff <= MAX_LIST_LENGTH:
            raise SettingError(f"The cutoff in {text} must be from 1 to {MAX_LIST_LENGTH:,}.")
        if cutoff == 1 and record.compares_pairs:
            raise SettingError(f"{text} has no pair of items to compare. Use a cutoff above 1.")
        options = _read_options(record, found[2], text)
        custom = None if record.name in BUILT_IN else record
        return Measure(record.name, cutoff, options, str(text).strip(), custom)

    @property
    def record(self) -> Record:
        return self.custom or BUILT_IN[self.name]

    @property
    def heading(self) -> str:
        """The measure as a report writes it, with the options that are not at their defaults.

        >>> Measure.parse("NDCG@10").heading, Measure.parse("precision(rel=2)@5").heading
        ('nDCG@10', 'P(rel=2)@5')
        """
        changed = [
            f"{key}={value:g}" if isinstance(value, float) else f"{key}={value}"
            for key, value in self.options.items()
            if value != self.record.options[key].default
        ]
        brackets = f"({','.join(changed)})" if changed else ""
        return self.record.title + brackets + (f"@{self.cutoff}" if self.cutoff else "")

    @property
    def needs(self) -> list[Need]:
        """The inputs that it reads beside the run."""
        named = [
            option.needs
            for key, option in self.record.options.items()
            if option.needs and self.options[key] != option.default
        ]
        return [*named, *self.record.needs]

    @property
    def rel(self) -> float:
        """The lowest relevant grade."""
        return float(self.options.get("rel") or 1)

    @property
    def is_accuracy(self) -> bool:
        return self.record.is_accuracy

    @property
    def is_distance(self) -> bool:
        return Need.ITEMS in self.record.needs

    @property
    def lower_is_better(self) -> bool:
        return self.record.lower_is_better

    @property
    def sign(self) -> int:
        """What to multiply a value by, so that more is better."""
        return -1 if self.lower_is_better else 1

    def of_hits(self, hits: Hits, rules: Convention) -> Doubles:
        """Return each list's value, for a `HitMeasure`."""
        values: Doubles = self.record.compute(
            hits, rules, self.cutoff or WHOLE_LIST, **self.options
        )
        return values

    def of_run(self, run: Run, evidence: Evidence) -> Any:
        """Return each list's value, or the whole run's, for any other measure."""
        top = run if self.cutoff is None else run.top(self.cutoff)
        return self.record.compute(top, evidence, self.cutoff, **self.options)

    def with_top(self, grade: float) -> "Measure":
        """Fix the highest grade, if the measure has one and does not name it."""
        if self.options.get("top", grade) is not None:
            return self
        return replace(self, options=self.options | {"top": grade})

    def require_inputs(self, *, truth: Any, items: Any, history: Any) -> None:
        """Refuse to go on if an input that the measure needs is None."""
        given = {Need.TRUTH: truth, Need.ITEMS: items, Need.HISTORY: history}
        given[Need.CATALOGUE] = history if items is None else items
        for need in self.needs:
            if given[need] is None:
                raise SettingError(f"{self} needs {need.value}")

    def require_forecastable(self) -> None:
        """Refuse a measure that does not follow from a list's grades, or that has no name."""
        if not self.record.is_forecastable:
            names = ", ".join(record.name for record in records() if record.is_forecastable)
            raise SettingError(
                f"Cannot forecast {self}, which needs more than a list's grades. "
                f"Choose from: {names}."
            )
        record_named(self.name)  # a forecaster stores its measures by name

    def __str__(self) -> str:
        return self.text


def is_one_measure(measures: MeasuresLike) -> bool:
    """Say whether this is a single measure, and not a collection of them."""
    return isinstance(measures, str) or not isinstance(measures, Iterable)


def parse_each(measures: MeasuresLike) -> list[Measure]:
    """Parse one measure or several, keeping any repeats."""
    given: Any = [measures] if is_one_measure(measures) else measures
    return [Measure.parse(measure) for measure in given]


def parse_measures(measures: MeasuresLike) -> list[Measure]:
    """Parse one measure or several. A text that is repeated counts once.

    >>> [measure.text for measure in parse_measures(["map", "p@5", "map"])]
    ['map', 'p@5']
    """
    parsed = parse_each(measures)
    if not parsed:
        raise SettingError("Name at least one measure, such as ndcg@10.")
    by_text: dict[str, Measure] = {}
    for measure in parsed:
        first = by_text.setdefault(measure.text, measure)
        if first.record.source is not measure.record.source:
            raise SettingError(f"Two different functions are called {measure}. Rename one.")
    return list(by_text.values())


def _read_options(record: Record, listed: str | None, text: str) -> dict[str, Any]:
    keys = {key.lower(): key for key in record.options}
    given: dict[str, Any] = {}
    for part in listed.split(",") if listed else []:
        typed, _, value = part.partition("=")
        if typed not in keys or keys[typed] in given:
            takes = f"takes {' and '.join(keys)}, once" if keys else "takes no options"
            raise SettingError(f"Cannot use {typed!r} in {text}: {record.name} {takes}.")
        option = record.options[keys[typed]]
        try:
            given[keys[typed]] = option.convert(value)
            is_allowed = option.allows(given[keys[typed]])
        except (ValueError, OverflowError):
            is_allowed = False
        if not is_allowed:
            raise SettingError(f"In {text}, {typed} must be {option.expects}.")
    return {key: given.get(key, option.default) for key, option in record.options.items()}
