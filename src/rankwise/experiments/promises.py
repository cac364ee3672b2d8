"""What each arm's model led one to expect, to set beside what happened."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import polars as pl

from rankwise.experiments.effects import Effect
from rankwise.model.card import ReportCard

_SCHEMA = dict.fromkeys(["arm", "card_measure"], pl.String) | dict.fromkeys(
    ["card_value", "card_gain", "card_change", "forecast", "forecast_change", "real_change"],
    pl.Float64,
)


class Promise(NamedTuple):
    """An arm's report card and mean forecast, as far as its model has them.

    Attributes:
        measure, judged_on, value: The card's.
        gain: The card's gain over the best obvious baseline, as a share.
        forecast: The mean forecast of the lists that the arm served.
    """

    measure: str | None = None
    judged_on: str | None = None
    value: float | None = None
    gain: float | None = None
    forecast: float | None = None


def card_summary(card: ReportCard | None) -> list[Any]:
    """Return what a server stores of a card: the first four fields of a `Promise`."""
    if card is None:
        return []
    table = card.to_frame()
    gain = table["gain"][1] if len(table) > 1 else None
    if card.instead is not None:
        return [card.measure, card.judged_on, table["value"][1], 0.0]
    return [card.measure, card.judged_on, table["value"][0], gain]


def promises_of(lists: pl.DataFrame, setup: Mapping[str, Any]) -> dict[str, Promise]:
    """Return each arm's promise, from the lists served and the server's setup."""
    forecast = pl.col("entries").list.first().struct.field("forecast")
    means = dict(lists.group_by("arm").agg(forecast.mean()).iter_rows())
    return {
        arm: Promise(*card)._replace(forecast=means.get(arm))
        for arm, card in setup["cards"].items()
    }


def beside_results(
    promises: Mapping[str, Promise], effects: Sequence[Effect], baseline: str
) -> pl.DataFrame:
    """Return a row for each arm. A change is from the baseline's figure, as a share of it.

    Two cards are compared only if they were judged on the same folds.
    """
    real = {each.arm: _change(each.base + each.difference.value, each.base) for each in effects}
    base, rows = promises.get(baseline, Promise()), []
    for arm, own in promises.items():
        other = Promise() if arm == baseline else base
        same_folds = (own.measure, own.judged_on) == (other.measure, other.judged_on)
        card = own.value, own.gain, _change(own.value, other.value if same_folds else None)
        forecast = own.forecast, _change(own.forecast, other.forecast)
        rows.append((arm, own.measure, *card, *forecast, real.get(arm)))
    return pl.DataFrame(rows, _SCHEMA, orient="row").fill_nan(None)


def in_words(table: pl.DataFrame, effects: Sequence[Effect], baseline: str) -> list[str]:
    """Return a sentence for each arm that promised anything."""
    lines = []
    rows = {row["arm"]: row for row in table.to_dicts()}
    for effect in effects:
        row = rows.get(effect.arm, {})
        forms = {
            "card_gain": "its report card gained {:+.1%} over the best obvious baseline",
            "card_change": "its card's value was {:+.1%} from the baseline arm's",
            "forecast": "its mean forecast was {:.3f}",
            "forecast_change": "that was {:+.1%} from the baseline arm's",
        }
        said = [form.format(row[name]) for name, form in forms.items() if row.get(name) is not None]
        if said:
            lines.append(
                f"Offline, for {effect.arm}, {'; '.join(said)}. Live, its {effect.metric} changed "
                f"by {effect.described()} from {baseline}'s."
            )
    return lines


def _change(value: float | None, base: float | None) -> float | None:
    return None if value is None or not base else value / base - 1
