"""Models by name, and settings from text."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from rankwise.core.errors import SettingError, require_choice
from rankwise.rankers import RANKERS, Ranker
from rankwise.sources import Recommender
from rankwise.stack import RECOMMENDERS

MODELS: dict[str, type[Ranker] | type[Recommender]] = {**RECOMMENDERS, **RANKERS}
MODEL_NAMES = [
    name if model.argument is None else f"{name}:{model.argument[1]}"
    for name, model in MODELS.items()
]


def model_named(name: str, settings: Mapping[str, Any]) -> Ranker | Recommender:
    """Return the model that `--model` names, with these settings.

    >>> model_named("column:bm25", {}), model_named("ials", {"factors": 8})
    (ColumnRanker(column='bm25'), IALS(factors=8))
    """
    kind, colon, argument = name.partition(":")
    model = MODELS.get(kind)
    if model is not None and model.argument is not None and colon:
        settings = {model.argument[0]: argument, **settings}
    else:
        require_choice("model", name, MODEL_NAMES)
    for key in settings:
        require_choice(f"setting of {kind}", key, MODELS[kind].setting_names())
    return MODELS[kind](**settings)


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
