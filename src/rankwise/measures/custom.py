"""A user's own measure, from a plain function of one list."""

import inspect
import re
from collections.abc import Callable, Iterator
from functools import partial
from numbers import Real
from typing import Any, TypeVar

import numpy as np

from rankwise.core.errors import SettingError
from rankwise.core.types import Doubles
from rankwise.data.run import Run
from rankwise.measures.entries import grades_of_entries
from rankwise.measures.hits import WHOLE_LIST, Block
from rankwise.measures.record import (
    Evidence,
    HitMeasure,
    ListMeasure,
    Need,
    Option,
    Record,
    number_option,
)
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
    facts: dict[str, Any] = {
        "name": title.lower(),
        "title": title,
        "summary": (inspect.getdoc(function) or "").partition("\n")[0],
        "options": options,
        "lower_is_better": lower_is_better,
        "no_value": "Its function returned none.",
        "source": function,
    }
    if not inputs & _OF_RUN:
        return HitMeasure(compute=partial(_of_block, function, title, inputs), **facts)
    needs = (Need.TRUTH,) if inputs & _OF_TRUTH else ()
    compute = partial(_of_run, function, title, inputs)
    return ListMeasure(compute=compute, needs=needs, is_accuracy=bool(needs), **facts)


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
            options[name] = Option(default, _read_number, "a number")
    if not inputs - {"k"}:
        raise SettingError(f"The measure {title} reads no list. Let it take grades or items.")
    return inputs, options


def _read_number(text: str) -> float:
    """A whole number stays one, since the function may index with it."""
    return int(text) if re.fullmatch(r"-?\d+", text) else number_option(None, "").read(text)


def _of_block(
    function: Callable[..., Any],
    title: str,
    inputs: set[str],
    block: Block,
    cutoff: int,
    /,
    **options: float,
) -> Doubles:
    hits = block.hits
    values = np.full(len(hits.lengths), np.nan)
    for row in np.flatnonzero(hits.lengths):
        found = slice(hits.offsets[row], hits.offsets[row + 1])
        grades = np.zeros(hits.lengths[row])
        grades[hits.place[found]] = hits.grade[found]
        known = {
            "grades": grades[:cutoff],
            "ideal": hits.ideal[hits.ideal_offsets[row] : hits.ideal_offsets[row + 1]].copy(),
            "k": None if cutoff == WHOLE_LIST else cutoff,
        }
        values[row] = _number(function(**{name: known[name] for name in inputs}, **options), title)
    return values


def _of_run(
    function: Callable[..., Any],
    title: str,
    inputs: set[str],
    run: Run,
    evidence: Evidence,
    cutoff: int | None,
    /,
    **options: float,
) -> Doubles:
    values = np.full(len(run), np.nan)
    for row, known in _each_list(run, evidence if inputs & _OF_TRUTH else Evidence()):
        known["k"] = cutoff
        values[row] = _number(function(**{name: known[name] for name in inputs}, **options), title)
    return values


def _each_list(run: Run, evidence: Evidence) -> Iterator[tuple[int, dict[str, Any]]]:
    """Yield copies of what is known of each list, if it is not empty and any truth judges it."""
    queries, items, truth = run.queries.to_list(), run.items.to_list(), evidence.truth
    wanted = run.lengths > 0
    if truth is not None:
        grades, judged_row = grades_of_entries(run, truth), truth.queries.find(run.queries)
        wanted &= judged_row >= 0
    for row in np.flatnonzero(wanted):
        listed = slice(run.offsets[row], run.offsets[row + 1])
        known = {
            "query": queries[row],
            "items": [items[code] for code in run.item[listed]],
            "scores": run.score[listed].copy(),
        }
        if truth is not None:
            first, last = truth.offsets[judged_row[row] : judged_row[row] + 2]
            judged = truth.grade[first:last]
            known |= {"grades": grades[listed], "ideal": -np.sort(-judged[judged > 0])}
        yield int(row), known


def _number(value: Any, title: str) -> float:
    if value is None:
        return np.nan
    if not isinstance(value, Real | np.bool_) or np.isinf(float(value)):
        raise SettingError(
            f"The measure {title} returned {str(value)[:60]!r}. It must return one finite number "
            "for a list, or None."
        )
    return float(value)
