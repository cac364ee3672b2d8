"""The forecasting methods, by name."""

from collections.abc import Mapping
from typing import Any

from rankwise.core.errors import require_choice
from rankwise.forecast.methods import baselines, neural
from rankwise.forecast.methods.base import ForecastMethod
from rankwise.forecast.methods.blend import Blend
from rankwise.forecast.methods.boosted import BoostedTrees

__all__ = ["BASELINES", "METHODS", "NETWORKS", "THESIS", "ForecastMethod", "method_named"]


def _named(*methods: type[ForecastMethod]) -> dict[str, type[ForecastMethod]]:
    return {method.kind.removeprefix("forecast-"): method for method in methods}


NETWORKS = _named(
    neural.Feedforward,
    neural.Attention,
    neural.LSTM,
    neural.LSTMAttention,
    neural.GRU,
    neural.GRUAttention,
    neural.Transformer,
    neural.TransformerMLP,
)
THESIS = _named(BoostedTrees) | NETWORKS
BASELINES = _named(
    baselines.Mean,
    baselines.TopScore,
    baselines.NQC,
    baselines.WIG,
    baselines.SMV,
    baselines.SigmaMax,
)
METHODS = _named(Blend) | THESIS | BASELINES


def method_named(name: str, preset: str | None, settings: Mapping[str, Any]) -> ForecastMethod:
    """Return an unfitted method, with the settings laid over the preset's."""
    require_choice("forecaster", name, METHODS)
    method = METHODS[name]
    for key in settings:
        require_choice(f"setting of the {name} forecaster", key, method.setting_names())
    return method(**(method.thesis_settings if preset else {}) | dict(settings))
