"""Taking a model apart into JSON and arrays, and putting it together without running code."""

import dataclasses
import json
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import numpy as np
import polars as pl

from rankwise.core.errors import InputError, SettingError
from rankwise.core.stored import Stored
from rankwise.core.types import Array

Fields: TypeAlias = dict[str, Any]
Step: TypeAlias = Callable[[Fields], Fields | Stored]
Lift: TypeAlias = Callable[[str, Fields], Fields | Stored]


def encode(value: Any, arrays: dict[str, Array]) -> Any:
    """Describe a value in JSON, and move its arrays into `arrays`. Tuples come back as lists."""
    return _Encoder(arrays).encode(value)


class _Encoder:
    def __init__(self, arrays: dict[str, Array]) -> None:
        self.arrays = arrays
        self.numbers: dict[int, int] = {}

    def encode(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        if value is None or isinstance(value, bool | int | float | str):
            return value
        if isinstance(value, list | tuple):
            return [self.encode(part) for part in value]
        if isinstance(value, dict):
            return {"dict": {str(key): self.encode(part) for key, part in value.items()}}
        if isinstance(value, np.ndarray):
            return {"array": self.add(value)}
        if isinstance(value, pl.Series):
            return self.column(value)
        if isinstance(value, Stored) and Stored.kinds.get(value.kind) is type(value):
            return self.part(value)
        raise SettingError(f"A model file cannot hold a {type(value).__name__}.")

    def add(self, array: Array) -> str:
        name = str(len(self.arrays))
        self.arrays[name] = array
        return name

    def column(self, series: pl.Series) -> Any:
        if series.dtype.is_temporal() or series.dtype.is_numeric() or series.dtype == pl.Boolean:
            cells = None if series.has_nulls() else series.to_numpy()
            if cells is not None and cells.dtype.kind in "biufM":
                return {"column": self.add(cells.view(np.uint8)), "dtype": cells.dtype.str}
        text = json.dumps(series.cast(pl.String).to_list()).encode()
        return {"text": self.add(np.frombuffer(text, np.uint8))}

    def part(self, value: Any) -> Any:
        # A wrapper and its model share their histories, which the file should hold once.
        if id(value) in self.numbers:
            return {"same": self.numbers[id(value)]}
        names = [field.name for field in dataclasses.fields(value) if field.name in vars(value)]
        fields = {name: self.encode(getattr(value, name)) for name in names}
        self.numbers[id(value)] = len(self.numbers)
        return {"kind": value.kind, "fields": fields}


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


def decode(
    description: Any,
    arrays: Mapping[str, Array],
    lift: Lift = unchanged,
) -> Any:
    """Undo `encode`. Only `Stored` classes are built, and each verifies itself.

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


def is_learned(field: "dataclasses.Field[Any]") -> bool:
    """Whether every fit sets a field. One that has a default may be absent."""
    return not field.init and field.default is dataclasses.MISSING


def _restore(kind: str, values: Fields | Stored) -> Stored:
    if isinstance(values, Stored):
        values.verify()
        return values
    if kind not in Stored.kinds:
        raise InputError(f"this release has no {kind!r}, so a newer one may have written it")
    cls: Any = Stored.kinds[kind]
    later = {field.name for field in dataclasses.fields(cls) if not field.init}
    learned = {field.name for field in dataclasses.fields(cls) if is_learned(field)}
    restored: Stored = cls(**{name: values[name] for name in values.keys() - later})
    # An unfitted model is only its settings, as in a wrapper's template.
    if not learned or values.keys() & learned:
        for name in learned | (later & values.keys()):
            setattr(restored, name, values[name])
        restored.verify()
    return restored
