"""Forecasts and their skill, as tables and sentences."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl

from rankwise.core.errors import warn
from rankwise.core.progress import note
from rankwise.forecast.forecasts import Forecasts
from rankwise.forecast.predictors.predictor import SKILL_LEVEL, Predictor

_SKILL_COLUMNS = ["queries", "mean", "r2", "kendall", "coverage", "width", "beats_mean"]


def forecast_table(
    queries: pl.Series, forecasts: Forecasts, predictor: Predictor, worst: float | None = None
) -> pl.DataFrame:
    """Return a row for each list and measure, or for each measure's `worst` share of the lists."""
    count = len(forecasts.measures)
    row, measure = np.divmod(np.arange(len(queries) * count), count)
    more: dict[str, Any] = {}
    if worst is not None:
        risk = -forecasts.forecast if forecasts.chance_below is None else forecasts.chance_below
        kept = math.ceil(round(worst * len(queries), 9))
        chosen = np.argsort(-risk, axis=0, kind="stable")[:kept].T
        row, measure = chosen.ravel(), np.repeat(np.arange(count), kept)
        lists = forecasts.lists.with_signals(predictor.signals)
        texts = [predictor.reasons.behind(lists.take(rows), at) for at, rows in enumerate(chosen)]
        more["signals"] = pl.Series([text for part in texts for text in part], dtype=pl.String)
    if forecasts.chance_of_return is not None:
        more["chance_of_return"] = forecasts.chance_of_return[row]
    if forecasts.unfamiliar is not None:
        more["unfamiliar"] = forecasts.unfamiliar[row]
    keys = {"query": queries.gather(row), "measure": pl.Series(forecasts.measures).gather(measure)}
    numbers = {name: values[row, measure] for name, values in forecasts.columns().items()}
    return pl.DataFrame(keys | numbers | more)


def skill_table(predictor: Predictor) -> pl.DataFrame:
    """Return each measure's held-out skill, beside that of the best simple signal."""
    rows = []
    for measure, row in zip(predictor.measures, predictor.skills, strict=True):
        label, kendall = best_signal(row["signals"])
        own = {name: row[name] for name in _SKILL_COLUMNS}
        rows.append({"measure": measure, **own, "best_signal": label, "signal_kendall": kendall})
    return _frame(rows).cast({"best_signal": pl.String})


def threshold_table(predictor: Predictor, floor: float, level: float) -> pl.DataFrame:
    """Return each measure's threshold for a floor, with what it did to held-out lists."""
    pairs = zip(predictor.measures, predictor.thresholds(floor, level), strict=True)
    return _frame([{"measure": measure, **found._asdict()} for measure, found in pairs])


def say_thresholds(predictor: Predictor, floor: float, level: float) -> None:
    """Say what meeting a floor takes, or warn that nothing meets it."""
    for measure, found in zip(predictor.measures, predictor.thresholds(floor, level), strict=True):
        if found.mean is None:
            warn(
                f"No threshold gave held-out lists a mean {measure} clearly above {floor:g}, so "
                "every list is held back. Lower --floor, or judge more queries."
            )
        elif not found.held_back:
            note(f"A mean {measure} of {floor:g} holds with no list held back.")
        else:
            note(
                f"For a mean {measure} of {floor:g}, answer where the forecast is at least "
                f"{found.threshold:.3f}. That held back {found.held_back:.0%} of the held-out "
                f"lists, and the rest scored {found.mean:.3f}."
            )


def signals_table(predictor: Predictor) -> pl.DataFrame:
    """Return Kendall's τ of every simple signal, for each measure."""
    pairs = zip(predictor.measures, predictor.skills, strict=True)
    return _frame([{"measure": measure, **row["signals"]} for measure, row in pairs])


def routing_table(predictor: Predictor) -> pl.DataFrame:
    """Return what routing gains, for each measure and share of the queries sent."""
    pairs = zip(predictor.measures, predictor.skills, strict=True)
    return _frame([{"measure": measure, **own} for measure, row in pairs for own in row["routing"]])


def further_tables(predictors: list[Predictor]) -> dict[str, Any]:
    """Return, by title, the skill with less to read, what routing gains, and any warning."""
    first, parts = predictors[0], dict[str, Any]()
    for other in predictors[1:]:
        lacks = ["features"] * (other.reads_features != first.reads_features)
        lacks += ["the runs beside"] * (other.signals != first.signals)
        parts[f"skill without {' or '.join(lacks)}"] = skill_table(other)
    if first.gain:
        parts["routing"] = routing_table(first)
    if caveat_of(first):
        parts["warning"] = caveat_of(first)
    return parts


def best_signal(kendalls: Mapping[str, float | None]) -> tuple[str | None, float | None]:
    """Return the signal that orders the lists best, either way up, and its τ that way up.

    >>> best_signal({"nqc": 0.2, "wig": -0.3, "smv": None})
    ('wig', 0.3)
    """
    known = {k: abs(v) for k, v in kendalls.items() if v is not None and not math.isnan(v)}
    return max(known.items(), key=lambda pair: pair[1], default=(None, None))


def skill_lines(predictor: Predictor, checked_on: str) -> list[str]:
    """Say how the forecasts fared. `checked_on` says how, with {} for the number of queries."""
    lines = []
    for measure, row in zip(predictor.measures, predictor.skills, strict=True):
        label, kendall = best_signal(row["signals"])
        rival = "" if label is None else f" (the best simple signal, {label}: {kendall:.3f})"
        lines.append(
            f"Forecasts of {'the gain in ' * predictor.gain}{measure}, "
            f"{checked_on.format(row['queries'])}: R² {_shown(row['r2'])}, "
            f"Kendall's τ {_shown(row['kendall'])}{rival}, "
            f"{SKILL_LEVEL:.0%} interval coverage {row['coverage']:.1%}, width {row['width']:.2f}."
        )
        lines += [
            f"Routing {own['sent']:.0%} of the queries changes {measure} by "
            f"{own['by_forecast']:+.4f}, against {own['at_random']:+.4f} at random and "
            f"{own['oracle']:+.4f} for the oracle. The lead over random is "
            f"{own['over_random']:+.4f} ({own['over_random_low']:+.4f} to "
            f"{own['over_random_high']:+.4f})."
            for own in row.get("routing", [])
        ]
    return lines


def return_line(skill: Mapping[str, Any]) -> str:
    """Say how the chance of coming back fared on the latest window."""
    return (
        f"In the latest window {skill['came_back']:.1%} of the known users came back, and their "
        f"mean chance was {skill['mean_chance']:.1%}. Its Brier score is {skill['brier']:.3f}, "
        f"against {skill['base_rate_brier']:.3f} for one rate for all."
    )


def caveat_of(predictor: Predictor) -> str:
    """Return the warning for a forecaster with no skill, or ""."""
    test = "beats_random" if predictor.gain else "beats_mean"
    pairs = zip(predictor.measures, predictor.skills, strict=True)
    weak = ", ".join(measure for measure, row in pairs if not row[test])
    if not weak:
        return ""
    if predictor.gain:
        return (
            f"Routing by forecast does not beat routing at random for {weak}: on held-out queries "
            "it was not clearly ahead. Do not route by these forecasts. Use one system for all."
        )
    return (
        f"The forecaster does not beat the mean for {weak}: on held-out queries its "
        "error was not clearly lower. Do not act on the differences between these forecasts."
    )


def _shown(value: float | None) -> str:
    return "undefined" if value is None else f"{value:.3f}"


def _frame(rows: list[dict[str, Any]]) -> pl.DataFrame:
    return pl.DataFrame(rows).cast({pl.Null: pl.Float64})
