"""Taking a model apart into JSON and arrays, and putting it together without running code."""

import dataclasses
import json
from collections.abc import Callable, Mapping
from functools import cache, partial
from types import NoneType, UnionType
from typing import Any, TypeAlias, TypeVar, Union, get_args, get_origin, get_type_hints

import numpy as np
import polars as pl

from rankwise.core.errors import InputError, SettingError
from rankwise.core.stored import Stored, require
from rankwise.core.types import Array

Fields: TypeAlias = dict[str, Any]
Step: TypeAlias = Callable[[Fields], Fields | Stored]
Lift: TypeAlias = Callable[[str, Fields], Fields | Stored]

_hints: Callable[[Any], dict[str, Any]] = cache(partial(get_type_hints, include_extras=True))


def encode(whole: Any, arrays: dict[str, Array]) -> Any:
    """Describe a value in JSON, and move its arrays into `arrays`. Tuples come back as lists."""
    numbers: dict[int, int] = {}

    def add(array: Array) -> str:
        name = str(len(arrays))
        arrays[name] = array
        return name

    def describe(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, list | tuple):
            return [describe(part) for part in value]
        if isinstance(value, dict):
            return {"dict": {str(key): describe(part) for key, part in value.items()}}
        if isinstance(value, np.ndarray):
            return {"array": add(value)}
        if isinstance(value, pl.Series):
            return _column(value, add)
        if not isinstance(value, Stored) or Stored.kinds.get(value.kind) is not type(value):
            raise SettingError(f"A model file cannot hold a {type(value).__name__}.")
        if id(value) in numbers:  # a wrapper and its model share their histories
            return {"same": numbers[id(value)]}
        names = [name for name in field_types(type(value)) if name in vars(value)]
        fields = {name: describe(getattr(value, name)) for name in names}
        numbers[id(value)] = len(numbers)
        return {"kind": value.kind, "fields": fields}

    return describe(whole)


def _column(series: pl.Series, add: Callable[[Array], str]) -> Fields:
    if series.dtype.is_temporal() or series.dtype.is_numeric() or series.dtype == pl.Boolean:
        cells = None if series.has_nulls() else series.to_numpy()
        if cells is not None and cells.dtype.kind in "biufM":
            return {"column": add(cells.view(np.uint8)), "dtype": cells.dtype.str}
    text = json.dumps(series.cast(pl.String).to_list()).encode()
    return {"text": add(np.frombuffer(text, np.uint8))}


def kinds_in(node: Any) -> set[str]:
    """Return the kind of every part in a description.

    >>> kinds_in([{"kind": "ids", "fields": {"values": {"text": "0"}}}])
    {'ids'}
    """
    if not isinstance(node, list | dict):
        return set()
    own = {node["kind"]} if isinstance(node, dict) and node.keys() == {"kind", "fields"} else set()
    return own.union(*map(kinds_in, node.values() if isinstance(node, dict) else node))


def unchanged(kind: str, fields: Fields) -> Fields:
    return fields


def decode(description: Any, arrays: Mapping[str, Array], lift: Lift = unchanged) -> Any:
    """Undo `encode`. Only `Stored` classes are built, and each is checked.

    `lift` is given each part's kind and stored fields, and returns the fields to build it from,
    or else the part of another kind that takes its place.
    """
    built: list[Stored] = []

    def build(node: Any) -> Any:
        match node:
            case list():
                return [build(part) for part in node]
            case {"dict": dict(parts)}:
                return {key: build(part) for key, part in parts.items()}
            case {"array": name}:
                return arrays[name]
            case {"column": name, "dtype": str(dtype)} if np.dtype(dtype).kind in "biufM":
                return pl.Series(arrays[name].view(dtype))
            case {"text": name}:
                return pl.Series(json.loads(arrays[name].tobytes()), dtype=pl.String)
            case {"same": int(number)}:
                return built[number]
            case {"kind": str(kind), "fields": dict(fields)}:
                stored = {name: build(part) for name, part in fields.items()}
                built.append(_restore(kind, lift(kind, stored)))
                return built[-1]
            case dict():
                raise InputError("a part has no known form")
        return node

    return build(description)


def field_types(cls: Any) -> dict[str, Any]:
    """Return each field's annotation."""
    return {field.name: _hints(cls)[field.name] for field in dataclasses.fields(cls)}


def learned_names(cls: Any) -> set[str]:
    """Return the fields that every fit sets. One that has a default may be absent."""
    fields = dataclasses.fields(cls)
    return {each.name for each in fields if not each.init and each.default is dataclasses.MISSING}


def _restore(kind: str, values: Fields | Stored) -> Stored:
    if isinstance(values, Stored):
        return _checked(kind, values)
    if kind not in Stored.kinds:
        raise InputError(f"this release has no {kind!r}, so a newer one may have written it")
    cls: Any = Stored.kinds[kind]
    later = {field.name for field in dataclasses.fields(cls) if not field.init}
    learned = learned_names(cls)
    restored: Stored = cls(**{name: values[name] for name in values.keys() - later})
    # An unfitted model is only its settings, as in a wrapper's template.
    if not learned or values.keys() & learned:
        for name in learned | (later & values.keys()):
            setattr(restored, name, values[name])
        _checked(kind, restored)
    return restored


def _checked(kind: str, part: Stored) -> Stored:
    _require_parts(kind, part)
    part.verify()
    return part


def _require_parts(kind: str, whole: Any) -> None:
    """Hold parts to their annotations, so that `verify` need check only values and shapes.

    It goes all the way down, since a migration builds parts that were never restored.
    """
    for name, hint in _part_types(whole.__class__).items():
        if name not in vars(whole):  # not fitted
            continue
        value = getattr(whole, name)
        require(_is_a(value, hint), f"the {name} of a {kind} has the wrong type")
        inner = list(value.values()) if isinstance(value, dict) else value
        for part in inner if isinstance(inner, list) else [inner]:
            if isinstance(part, Stored):
                _require_parts(kind, part)


@cache
def _part_types(cls: Any) -> dict[str, Any]:
    """Return the fields that hold parts. A generic one, as a pipeline's stage is, may hold any."""
    return {
        name: hint
        for name, hint in field_types(cls).items()
        if isinstance(hint, TypeVar) or not _is_a(object(), hint)
    }


def _is_a(value: Any, hint: Any) -> bool:
    """Only parts are checked, alone or in a list or dict, since JSON blurs the other types.

    >>> _is_a([Stored(), None], list[Stored | None]), _is_a({"a": 1}, dict[str, Stored])
    (True, False)
    """
    kind, inner = get_origin(hint) or hint, get_args(hint)
    if kind in (Union, UnionType):
        return any(_is_a(value, option) for option in inner)
    if kind in (list, dict) and not _is_a(object(), inner[-1]):
        parts = value.values() if isinstance(value, dict) else value
        return isinstance(value, kind) and all(_is_a(part, inner[-1]) for part in parts)
    is_checked = isinstance(kind, type) and issubclass(kind, Stored | NoneType)
    return not is_checked or isinstance(value, kind)
