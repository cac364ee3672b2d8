"""Models by name."""

from collections.abc import Mapping
from typing import Any

from rankwise.core.errors import require_choice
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
