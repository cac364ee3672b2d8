"""What a setting's declaration says, beside its name and type."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from enum import Enum
from typing import Any

from rankwise.core.errors import SettingError


class DataKind(Enum):
    """What the training data holds. Each value names it in a message."""

    LOG = "a recommender's log"
    GRADES = "graded documents"
    CLICKS = "a click log"
    JUDGMENTS = "a run's judgments"
    TEXT = "search from text"


@dataclass(frozen=True)
class Setting:
    """The annotation of one field of `Recipe`.

    Attributes:
        help: What `train --help` says of it.
        suits: The kinds of data that it applies to.
        needs: It has no use unless one of these settings is given.
        excludes: The settings that it cannot go with. A later source of either drops the other.
        stored: False for what says where or how one training runs, and not what it makes. A model
            file never holds such a setting, and none is taken from one.
        parse: Turns the flag's spelling into the value.
    """

    help: str
    metavar: str | None = None
    suits: Collection[DataKind] = tuple(DataKind)
    needs: Collection[str] = ()
    excludes: Collection[str] = ()
    stored: bool = True
    parse: Callable[[Any], Any] | None = None


def flag_of(name: str) -> str:
    """
    >>> flag_of("min_rating"), flag_of("from_"), flag_of("n")
    ('--min-rating', '--from', '-n')
    """
    return "-n" if name == "n" else "--" + name.strip("_").replace("_", "-")


def no_use(name: str, situation: str) -> SettingError:
    """A setting that does not apply is refused, since ignoring it would mislead."""
    return SettingError(f"{flag_of(name)} has no use {situation}. Leave it out.")


def as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


def parse_settings(given: Mapping[str, Any] | Collection[str] | str | None) -> dict[str, Any]:
    """Return a model's settings, from `--set` or from a table, which may be nested.

    >>> parse_settings(["factors=8", "learning-rate=.5", "item_step=printed", "trees=None"])
    {'factors': 8, 'learning_rate': 0.5, 'item_step': 'printed', 'trees': None}
    >>> parse_settings({"trees": "none", "forecaster": {"leaves": 4}})
    {'trees': None, 'forecaster.leaves': 4}
    """
    settings: dict[str, Any] = {}
    if isinstance(given, Mapping):
        for key, value in given.items():
            if key == "forecaster" and isinstance(value, Mapping):
                settings |= {f"{key}.{name}": each for name, each in parse_settings(value).items()}
            else:
                settings[str(key).replace("-", "_")] = None if value == "none" else value
        return settings
    for text in as_list(given or []):
        key, equals, value = str(text).partition("=")
        if not equals:
            raise SettingError(f"--set takes KEY=VALUE, such as factors=32, not {text!r}.")
        settings[key.strip().replace("-", "_")] = _value(value.strip())
    return settings


def _value(text: str) -> Any:
    for parse in (int, float):
        try:
            return parse(text)
        except ValueError:
            continue
    return {"true": True, "false": False, "none": None, "null": None}.get(text.lower(), text)


def parse_directions(given: Mapping[str, str] | Collection[str] | str) -> dict[str, str]:
    """
    >>> parse_directions(["bm25=up,age=Down"])
    {'bm25': 'up', 'age': 'down'}
    """
    if isinstance(given, Mapping):
        return {str(name): direction for name, direction in given.items()}
    directions: dict[str, str] = {}
    for pair in ",".join(map(str, as_list(given))).split(","):
        name, equals, direction = (part.strip() for part in pair.rpartition("="))
        if not equals:
            raise SettingError(f"--monotone takes NAME=up or NAME=down, not {pair!r}.")
        if directions.setdefault(name, direction.lower()) != direction.lower():
            raise SettingError(f"--monotone gives {name} two directions. Choose one.")
    return directions
