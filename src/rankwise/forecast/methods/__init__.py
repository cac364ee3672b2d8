"""The forecasting methods, by name."""

from collections.abc import Mapping
from importlib import import_module
from typing import Any

from rankwise.core.errors import require_choice
from rankwise.forecast.methods import baselines
from rankwise.forecast.methods.base import ForecastMethod, by_name
from rankwise.forecast.methods.blend import Blend

__all__ = ["BASELINES", "METHODS", "ForecastMethod", "method_class", "method_named"]

BASELINES = by_name(
    baselines.Mean,
    baselines.TopScore,
    baselines.NQC,
    baselines.WIG,
    baselines.SMV,
    baselines.SigmaMax,
)
_BUILT_IN = by_name(Blend) | BASELINES
# These are in `research`, which is imported only once one of them is asked for.
_FROM_THE_THESIS = [
    "lightgbm",
    "feedforward",
    "attention",
    "lstm",
    "lstm-attention",
    "gru",
    "gru-attention",
    "transformer",
    "transformer-mlp",
]
METHODS = ["blend", *_FROM_THE_THESIS, *BASELINES]


def method_class(name: str) -> type[ForecastMethod]:
    """Return the method that --forecaster names."""
    require_choice("forecaster", name, METHODS)
    methods: Mapping[str, type[ForecastMethod]] = _BUILT_IN
    if name in _FROM_THE_THESIS:
        methods = import_module("rankwise.research.thesis").THESIS
    return methods[name]


def method_named(name: str, preset: str | None, settings: Mapping[str, Any]) -> ForecastMethod:
    """Return an unfitted method, with the settings laid over the preset's."""
    method = method_class(name)
    for key in settings:
        require_choice(f"setting of the {name} forecaster", key, method.setting_names())
    return method(**method.presets.get(preset or "", {}) | dict(settings))
