"""The base of every model."""

import copy
import dataclasses
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self, dataclass_transform

from rankwise.core.errors import NotFittedError, require_choice
from rankwise.core.stored import Stored
from rankwise.core.types import Array, PathLike
from rankwise.io.container import write_container
from rankwise.model.card import ReportCard
from rankwise.model.settings import Count, Seed, check_setting
from rankwise.model.spaces import Range
from rankwise.model.state import encode, field_types, learned_names


def learned(*, init: Literal[False] = False) -> Any:
    """Declare a field that `fit` sets. Its name ends in an underscore, and it is saved."""
    return dataclasses.field(init=init, repr=False)


@dataclass_transform(
    eq_default=False, kw_only_default=True, field_specifiers=(dataclasses.field, learned)
)
class _Fields(Stored):
    """Makes each subclass a dataclass with keyword-only fields."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        dataclasses.dataclass(cls, eq=False, repr=False, kw_only=True)


class Model(_Fields):
    """Settings go in the constructor and `fit` returns self, as in scikit-learn.

    A subclass declares its settings as annotated fields with defaults, and what it learns as
    `learned()` fields. Checking, `clone`, `save` and `load` follow from those. The first
    sentence of its docstring is its help, and `search_space` is what `tune` may try.
    """

    search_space: ClassVar[dict[str, Range]] = {}
    # The setting that follows a colon in the model's name, and how help spells it.
    argument: ClassVar[tuple[str, str] | None] = None

    seed: Seed = 0
    threads: Count | None = None

    # What `rankwise.train` was told, for the settings that the model itself does not have.
    recipe_: dict[str, Any] | None = dataclasses.field(default=None, init=False)
    # How `rankwise.train` found it to compare with the obvious baselines.
    card_: ReportCard | None = dataclasses.field(default=None, init=False)

    def __post_init__(self) -> None:
        for name, annotation in _annotations(type(self)).items():
            check_setting(name, getattr(self, name), annotation)

    @classmethod
    def setting_names(cls) -> list[str]:
        return list(_annotations(cls))

    def tunable(self) -> dict[str, Range]:
        """Return the part of `search_space` that has an effect beside the other settings."""
        return self.search_space

    def get_params(self, deep: bool = False) -> dict[str, Any]:
        """Return the settings. With `deep`, a wrapped model's follow as `model__factors`."""
        settings = {name: getattr(self, name) for name in self.setting_names()}
        for name, value in list(settings.items()):
            if deep and isinstance(value, Model):
                settings |= {f"{name}__{k}": v for k, v in value.get_params(deep).items()}
        return settings

    def set_params(self, **settings: Any) -> Self:
        for key, value in settings.items():
            require_choice(f"setting of {self.kind}", key, self.get_params(deep=True))
            name, _, inner = key.partition("__")
            if inner:
                getattr(self, name).set_params(**{inner: value})
            else:
                check_setting(name, value, _annotations(type(self))[name])
                setattr(self, name, value)
        self.__post_init__()
        return self

    def clone(self, **changes: Any) -> Self:
        """Return an unfitted model with the same settings, apart from `changes`."""
        settings: dict[str, Any] = {
            name: value.clone() if isinstance(value, Model) else copy.deepcopy(value)
            for name, value in self.get_params().items()
        }
        return type(self)(**settings).set_params(**changes)

    @property
    def is_fitted(self) -> bool:
        return all(name in vars(self) for name in learned_names(type(self)))

    @property
    def plain(self) -> "Model":
        """The model inside any forecaster, text search and diversity. It is fitted if this is."""
        inner = vars(self).get("model_", vars(self).get("model"))
        return inner.plain if isinstance(inner, Model) else self

    def require_fitted(self) -> None:
        if not self.is_fitted:
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")

    def forget_training(self) -> None:
        """Drop the recipe and the card, which do not describe the fit that is about to be made."""
        for name in ("recipe_", "card_"):
            vars(self).pop(name, None)

    def use_threads(self, threads: int | None) -> Self:
        """Set `threads` here and in every model inside this one."""
        for value in vars(self).values():
            for part in value if isinstance(value, list) else [value]:
                if isinstance(part, Model):
                    part.use_threads(threads)
        return self.set_params(threads=threads)

    def summary(self) -> dict[str, Any]:
        """Return what `rankwise info` shows: plain values, dicts of them, and Polars frames."""
        own = {k: v for k, v in self.get_params().items() if not isinstance(v, Model)}
        return {"model": self.kind, "settings": own}

    def save(self, path: PathLike) -> None:
        """Write one file, atomically, for `rankwise.load`."""
        self.require_fitted()
        arrays: dict[str, Array] = {}
        write_container(path, encode(self, arrays), arrays)

    def __repr__(self) -> str:
        changed = [
            f"{field.name}={getattr(self, field.name)!r}"
            for field in dataclasses.fields(self)
            if field.init and getattr(self, field.name) != field.default
        ]
        return f"{type(self).__name__}({', '.join(changed)})"

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            if name in learned_names(type(self)):
                self.require_fitted()
            return object.__getattribute__(self, name)


def _annotations(cls: type[Model]) -> dict[str, Any]:
    hints = field_types(cls)
    return {field.name: hints[field.name] for field in dataclasses.fields(cls) if field.init}
