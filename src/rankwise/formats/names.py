"""Models by name, and settings from text."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from rankwise.core.errors import SettingError, require_choice
from rankwise.rankers import RANKERS, Ranker
from rankwise.recommenders import RECOMMENDERS, Recommender

MODEL_NAMES = [*RECOMMENDERS, *(name for name in RANKERS if name != "column"), "column:NAME"]


def model_named(name: str, settings: Mapping[str, Any]) -> Ranker | Recommender:
    """
    >>> model_named("column:bm25", {}), model_named("ials", {"factors": 8})
    (ColumnRanker(column='bm25'), IALS(factors=8))
    """
    if name.startswith("column:"):
        name, settings = "column", {"column": name.removeprefix("column:"), **settings}
    else:
        require_choice("model", name, MODEL_NAMES)
    model = RECOMMENDERS[name] if name in RECOMMENDERS else RANKERS[name]
    for key in settings:
        require_choice(f"setting of {name}", key, model.setting_names())
    return model(**settings)


def parse_settings(texts: Iterable[str] | None) -> dict[str, Any]:
    """
    >>> parse_settings(["factors=8", "learning-rate=.5", "item_step=printed", "trees=None"])
    {'factors': 8, 'learning_rate': 0.5, 'item_step': 'printed', 'trees': None}
    """
    settings = {}
    for text in texts or ():
        key, equals, value = text.partition("=")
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
    word = text.lower().replace("none", "null")
    return json.loads(word) if word in ("true", "false", "null") else text
