"""What may go into a model file, and the checks it must pass on the way out of one."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import DTypeLike

from rankwise.core.errors import InputError
from rankwise.core.types import Array


class Stored:
    """A dataclass that a model file can hold, declared as `class Name(Stored, kind="name")`.

    The kind and the field names are the file format: renaming one needs a migration.
    """

    kinds: ClassVar[dict[str, type["Stored"]]] = {}
    kind: ClassVar[str]

    def __init_subclass__(cls, kind: str | None = None, **options: Any) -> None:
        super().__init_subclass__(**options)
        if kind is not None:
            cls.kind = kind
            Stored.kinds[kind] = cls

    def verify(self) -> None:
        """Raise `InputError` if a kernel could read out of bounds. Called after loading."""


def require(condition: object, problem: str) -> None:
    if not condition:
        raise InputError(problem)


def require_array(name: str, array: Array, dtype: DTypeLike, *shape: int | None) -> None:
    """Check an array's type and shape. A size of None may be anything."""
    require(isinstance(array, np.ndarray) and array.dtype == dtype, f"{name} has the wrong type")
    fits = array.ndim == len(shape) and all(
        wanted in (None, found) for wanted, found in zip(shape, array.shape, strict=True)
    )
    require(fits, f"{name} has the wrong shape")


def require_finite(name: str, array: Array, dtype: DTypeLike, *shape: int | None) -> None:
    require_array(name, array, dtype, *shape)
    extremes = [array.min(initial=0), array.max(initial=0)]
    require(np.isfinite(extremes).all(), f"{name} holds NaN or infinity")


def require_codes(name: str, codes: Array, count: int, lowest: int = 0) -> None:
    require_array(name, codes, np.int32, None)
    inside = not len(codes) or (codes.min() >= lowest and codes.max() < count)
    require(inside, f"{name} points outside its table")


def require_offsets(name: str, offsets: Array, rows: int, entries: int) -> None:
    require_array(name, offsets, np.int64, rows + 1)
    rising = offsets[0] == 0 and offsets[-1] == entries and (offsets[1:] >= offsets[:-1]).all()
    require(rising, f"{name} does not cover its entries")
