"""A user's own measure, from a plain function of one list."""

import inspect
import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import Any, TypeVar

import numpy as np

from rankwise.core.errors import SettingError
from rankwise.core.types import Doubles
from rankwise.data.run import Run
from rankwise.measures.conventions import Convention
from rankwise.measures.hits import WHOLE_LIST, Hits
from rankwise.measures.record import Evidence, HitMeasure, Need, Option, Record
from rankwise.measures.registry import register, require_free

F = TypeVar("F", bound=Callable[..., Any])

NAME = r"[a-z][a-z0-9_-]*"
_OF_TRUTH = {"grades", "ideal"}
_OF_RUN = {"items", "scores", "query"}
_INPUTS = _OF_TRUTH | _OF_RUN | {"k"}


def define_measure(function: F, name: str | None = None, *, lower_is_better: bool = False) -> F:
    """Make a function of one list a measure, which then works by name like any other.

    The function returns a number, or None if the list has no value. The names of its parameters
    say what it is given:

    - `grades`: the grade of each listed item, best first and cut at k. It is 0 if not judged.
    - `ideal`: all the query's grades above 0, listed or not, highest first.
    - `k`: the cutoff, or None.
    - `items`, `scores`: the listed ids and their scores, cut at k. `query`: the list's id.

    Any other parameter with a number as its default is an option, as in `name(bar=3)@10`. A
    measure can be forecast if it reads only `grades`, `ideal` and `k`, and lies from 0 to 1.

    Args:
        function: The measure. It is returned as it is, so this serves as a decorator.
        name: How to write it. The default is the function's own name.
        lower_is_better: Whether a fall is a gain.

    >>> from rankwise import Run, evaluate
    >>> @define_measure
    ... def total_grade(grades, most=3):
    ...     return grades.clip(0, most).sum()
    >>> truth = {"query": [1, 1], "item": ["a", "b"], "grade": [1, 4]}
    >>> run = Run.from_frame({"query": [1, 1], "item": ["a", "b"], "rank": [1, 2]})
    >>> evaluate(truth, run, ["total_grade@1", "total_grade", "total_grade(most=2)"])
    run  total_grade@1  total_grade  total_grade(most=2)
    ---  -------------  -----------  -------------------
    run  1.0000         4.0000       3.0000
    """
    register(record_of(function, name, lower_is_better=lower_is_better))
    return function


def record_of(
    function: Callable[..., Any], name: str | None = None, *, lower_is_better: bool = False
) -> Record:
    """Return the record of a function that is written as `define_measure` says."""
    if not callable(function):
        raise SettingError(f"A measure is a function, not {function!r}. Give the function first.")
    title = name or str(getattr(function, "__name__", ""))
    if not re.fullmatch(NAME, title.lower()):
        raise SettingError(
            f"A measure's name is a letter, then letters, digits, - or _, and not {title!r}. "
            'Give it one with define_measure(function, "name").'
        )
    require_free(title.lower())
    inputs, options = _parameters(function, title)
    own, needs = _OwnMeasure(function, title, inputs), (Need.TRUTH,) if inputs & _OF_TRUTH else ()
    kind, compute = (Record, own.of_run) if inputs & _OF_RUN else (HitMeasure, own.of_hits)
    return kind(
        title,
        compute,
        [title.lower()],
        options,
        needs,
        is_accuracy=bool(needs),
        lower_is_better=lower_is_better,
        no_value="Its function returned none.",
        source=function,
    )


def _parameters(function: Callable[..., Any], title: str) -> tuple[set[str], dict[str, Option]]:
    inputs, options = set(), {}
    for name, parameter in inspect.signature(function).parameters.items():
        default = parameter.default
        if name in _INPUTS and parameter.kind is not parameter.POSITIONAL_ONLY:
            inputs.add(name)
        elif default is parameter.empty:
            raise SettingError(
                f"The measure {title} takes {name!r}, which nothing supplies. Give it a default, "
                f"or choose from: {', '.join(sorted(_INPUTS))}."
            )
        elif isinstance(default, Real) and not isinstance(default, bool):
            options[name] = Option(default, "a number", math.isfinite, _read_number)
    if not inputs - {"k"}:
        raise SettingError(f"The measure {title} reads no list. Let it take grades or items.")
    return inputs, options


def _read_number(text: str) -> float:
    """A whole number stays one, since the function may index with it."""
    return int(text) if re.fullmatch(r"-?\d+", text) else float(text)


@dataclass(frozen=True)
class _OwnMeasure:
    """Calls a user's function on each list that is not empty, with copies of its `inputs`."""

    function: Callable[..., Any]
    title: str
    inputs: set[str]

    def of_hits(self, hits: Hits, rules: Convention, cutoff: int, /, **options: float) -> Doubles:
        values, k = np.full(len(hits.lengths), np.nan), None if cutoff == WHOLE_LIST else cutoff
        for row in np.flatnonzero(hits.lengths):
            found = slice(hits.offsets[row], hits.offsets[row + 1])
            grades = np.zeros(hits.lengths[row])
            grades[hits.place[found]] = hits.grade[found]
            ideal = hits.ideal[hits.ideal_offsets[row] : hits.ideal_offsets[row + 1]].copy()
            values[row] = self._value({"grades": grades[:k], "ideal": ideal, "k": k}, options)
        return values

    def of_run(self, run: Run, evidence: Evidence, k: int | None, /, **options: float) -> Doubles:
        queries, items = run.queries.to_list(), run.items.to_list()
        values, wanted = np.full(len(run), np.nan), run.lengths > 0
        truth = evidence.truth if self.inputs & _OF_TRUTH else None
        if truth is not None:
            grades, judged_row = truth.grades_of(run), truth.queries.find(run.queries)
            wanted &= judged_row >= 0
        for row in np.flatnonzero(wanted):
            listed = slice(run.offsets[row], run.offsets[row + 1])
            ids, scores = [items[code] for code in run.item[listed]], run.score[listed].copy()
            known = {"query": queries[row], "items": ids, "scores": scores, "k": k}
            if truth is not None:
                first, last = truth.offsets[judged_row[row] : judged_row[row] + 2]
                judged = truth.grade[first:last]
                known |= {"grades": grades[listed], "ideal": -np.sort(-judged[judged > 0])}
            values[row] = self._value(known, options)
        return values

    def _value(self, known: dict[str, Any], options: dict[str, float]) -> float:
        value = self.function(**{name: known[name] for name in self.inputs}, **options)
        if value is None:
            return np.nan
        if not isinstance(value, Real | np.bool_) or np.isinf(float(value)):
            raise SettingError(
                f"The measure {self.title} returned {str(value)[:60]!r}. It must return one finite "
                "number for a list, or None."
            )
        return float(value)
