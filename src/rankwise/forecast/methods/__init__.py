"""The forecasting methods, by name. A method's stored kind is its name after "forecast-"."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any, cast

from rankwise.core.errors import require_choice
from rankwise.forecast.methods import baselines, blend
from rankwise.forecast.methods.base import ForecastMethod

__all__ = ["METHODS", "ForecastMethod", "baselines", "blend", "method_class", "method_named"]

NETWORKS = [
    "feedforward",
    "attention",
    "lstm",
    "lstm-attention",
    "gru",
    "gru-attention",
    "transformer",
    "transformer-mlp",
]
# These are in `research`, which is imported only once one of them is asked for.
THESIS = ["lightgbm", *NETWORKS]
BASELINES = ["mean", "top-score", "nqc", "wig", "smv", "sigma-max"]
METHODS = ["blend", *THESIS, *BASELINES]


def method_class(name: str) -> type[ForecastMethod]:
    """Return the method that --forecaster names."""
    require_choice("forecaster", name, METHODS)
    if name in THESIS:
        import_module("rankwise.research.thesis")
    return cast("type[ForecastMethod]", ForecastMethod.kinds[f"forecast-{name}"])


def method_named(name: str, preset: str | None, settings: Mapping[str, Any]) -> ForecastMethod:
    """Return an unfitted method, with the settings laid over the preset's."""
    method = method_class(name)
    for key in settings:
        require_choice(f"setting of the {name} forecaster", key, method.setting_names())
    return method(**method.presets.get(preset or "", {}) | dict(settings))
