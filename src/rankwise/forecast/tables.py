"""Forecasts and their skill, as tables and sentences."""

import math
from collections.abc import Iterator, Mapping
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
    for measure, row in _skills(predictor):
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


def routing_table(predictor: Predictor) -> pl.DataFrame:
    """Return what routing gains, for each measure and share of the queries sent."""
    rows = [{"measure": m, **own} for m, row in _skills(predictor) for own in row["routing"]]
    return _frame(rows)


def summary_tables(predictors: list[Predictor]) -> dict[str, Any]:
    """Return, by title, the skill with all and with less to read, routing, and any warning."""
    first = predictors[0]
    signals = _frame([{"measure": measure, **row["signals"]} for measure, row in _skills(first)])
    parts: dict[str, Any] = {"skill": skill_table(first), "kendall of the scores alone": signals}
    for other in predictors[1:]:
        lacks = ["features"] * (other.reads_features != first.reads_features)
        lacks += ["the runs beside"] * (other.signals != first.signals)
        parts[f"skill without {' or '.join(lacks)}"] = skill_table(other)
    if first.gain:
        parts["routing"] = routing_table(first)
    if first.caveat:
        parts["warning"] = first.caveat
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
    for measure, row in _skills(predictor):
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


def _skills(predictor: Predictor) -> Iterator[tuple[str, dict[str, Any]]]:
    return zip(predictor.measures, predictor.skills, strict=True)


def _shown(value: float | None) -> str:
    return "undefined" if value is None else f"{value:.3f}"


def _frame(rows: list[dict[str, Any]]) -> pl.DataFrame:
    return pl.DataFrame(rows).cast({pl.Null: pl.Float64})
