"""Settings are checked against their annotations, so a model states each range once."""

import math
from collections.abc import Mapping, Sequence
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeAlias, Union, get_args, get_origin

import msgspec

from rankwise.core.errors import SettingError

_WORDS = {int: "a whole number", float: "a number", bool: "true or false", str: "text"}


def Within(low: float, high: float | None = None, *, open: bool = False) -> msgspec.Meta:
    """The range of a number, as in `Annotated[int, Within(1, 512)]`. `open` excludes the ends."""
    start, end = f"{low:,.10g}", f"{high or 0:,.10g}"
    if open:
        words = f"above {start}" if high is None else f"between {start} and {end}"
        return msgspec.Meta(gt=low, lt=high, description=words)
    words = f"of at least {start}" if high is None else f"from {start} to {end}"
    return msgspec.Meta(ge=low, le=high, description=words)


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
    options = _options(annotation)
    if not any(_accepts(option, value) for option in options):
        wanted = " or ".join(_describe(option) for option in options if option is not NoneType)
        raise SettingError(f"{name} must be {wanted}, not {value!r}.")


def _options(annotation: Any) -> list[Any]:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated and not isinstance(arguments[1], msgspec.Meta):
        return _options(arguments[0])
    return list(arguments) if origin in (Union, UnionType) else [annotation]


def _accepts(option: Any, value: Any) -> bool:
    if isinstance(option, type) and option not in (int, float, Any):
        return isinstance(value, option)  # msgspec would build a model from a dict
    try:
        msgspec.convert(_builtin(value), option)
    except msgspec.ValidationError:
        return False
    return True


def _builtin(value: Any) -> Any:
    """Return NumPy's numbers as Python's, and None for one that is not finite."""
    if isinstance(value, list | tuple):
        return [_builtin(part) for part in value]
    if isinstance(value, dict):
        return {key: _builtin(part) for key, part in value.items()}
    if isinstance(value, bool) or not isinstance(value, Real):
        return value
    if isinstance(value, Integral):
        return int(value)
    return float(value) if math.isfinite(value) else None


def _describe(option: Any) -> str:
    origin, arguments = get_origin(option), get_args(option)
    if origin is Annotated:
        return f"{_describe(arguments[0])} {arguments[1].description}"
    if origin is Literal:
        return "one of " + ", ".join(map(str, arguments))
    if origin in (Sequence, list):
        return f"a list, each {_describe(arguments[0])}"
    if origin in (Mapping, dict):
        return f"a dict, each value {_describe(arguments[1])}"
    return _WORDS.get(option, f"a {(origin or option).__name__}")
