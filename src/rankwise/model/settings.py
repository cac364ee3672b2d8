"""Settings are checked against their annotations, so a model states each range once."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeAlias, Union, get_args, get_origin

from rankwise.core.errors import SettingError


@dataclass(frozen=True)
class Within:
    """The range of a number, as in `Annotated[int, Within(1, 512)]`. `open` excludes the ends."""

    low: float
    high: float = math.inf
    open: bool = False

    def __contains__(self, value: float) -> bool:
        return self.low < value < self.high if self.open else self.low <= value <= self.high

    def __str__(self) -> str:
        low, high = f"{self.low:,.10g}", f"{self.high:,.10g}"
        if self.high == math.inf:
            return f"above {low}" if self.open else f"of at least {low}"
        return f"between {low} and {high}" if self.open else f"from {low} to {high}"


Count: TypeAlias = Annotated[int, Within(1)]
Seed: TypeAlias = Annotated[int, Within(0, 2**31 - 1)]
Positive: TypeAlias = Annotated[float, Within(0, open=True)]
NonNegative: TypeAlias = Annotated[float, Within(0)]
Share: TypeAlias = Annotated[float, Within(0, 1, open=True)]


def check_setting(name: str, value: Any, annotation: Any) -> None:
    """
    >>> check_setting("factors", 0, Count | None)
    Traceback (most recent call last):
    rankwise.core.errors.SettingError: factors must be a whole number of at least 1, not 0.
    """
    if not _accepts(annotation, value):
        raise SettingError(f"{name} must be {_describe(annotation)}, not {value!r}.")


def _accepts(annotation: Any, value: Any) -> bool:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin in (Union, UnionType):
        return any(_accepts(option, value) for option in arguments)
    if origin is Annotated:
        return _accepts(arguments[0], value) and value in arguments[1]
    if origin is Literal:
        return value in arguments
    if origin in (Sequence, list):
        return isinstance(value, list | tuple) and all(_accepts(arguments[0], v) for v in value)
    if annotation is int:
        return isinstance(value, Integral) and not isinstance(value, bool)
    if annotation is float:
        return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)
    return annotation is Any or isinstance(value, origin or annotation)


def _describe(annotation: Any) -> str:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin in (Union, UnionType):
        return " or ".join(_describe(option) for option in arguments if option is not NoneType)
    if origin is Annotated:
        return f"{_describe(arguments[0])} {arguments[1]}"
    if origin is Literal:
        return "one of " + ", ".join(map(str, arguments))
    if origin in (Sequence, list):
        return f"a list, each {_describe(arguments[0])}"
    plain = {int: "a whole number", float: "a number", bool: "true or false", str: "text"}
    return plain.get(annotation, f"a {(origin or annotation).__name__}")
