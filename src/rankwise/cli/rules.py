"""The rules that `rank`, `similar` and `forecast` share: their files, and what they cost."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rankwise.cli.inputs import Inputs
from rankwise.core.errors import InputError, collected_warnings
from rankwise.core.progress import note
from rankwise.data.judgments import Judgments
from rankwise.data.rule_table import BOOSTS, FILTER, PINS
from rankwise.data.run import Run
from rankwise.io.rules import read_rule


@dataclass(frozen=True)
class RuleFlags:
    only: Path | None
    exclude: Path | None
    exclude_tags: list[str] | None
    max_per_group: int | None
    min_distance: float | None
    boost: Path | None
    pin: Path | None

    @property
    def files(self) -> list[Path | None]:
        return [self.only, self.exclude, self.boost, self.pin]

    def read(self, inputs: Inputs) -> dict[str, Any]:
        """Return the rules that were given, as the arguments of `rank`."""
        given = {name: value for name, value in vars(self).items() if value not in (None, [])}
        kinds = {"only": FILTER, "exclude": FILTER, "boost": BOOSTS, "pin": PINS}
        return {
            name: read_rule(value, kinds[name], **inputs.text) if name in kinds else value
            for name, value in given.items()
        }


def say_cost(
    rank: Callable[..., Run], rules: dict[str, Any], ruled: Run, truth: Judgments, n: int
) -> None:
    """Say how nDCG@n changes with each rule, over the judged queries that were ranked."""
    from rankwise.measures.measure import Measure
    from rankwise.rules.cost import ALL, cost_of_rules, of_ranked_queries

    judged = of_ranked_queries(truth, ruled)
    if not len(judged):
        raise InputError("--truth judges none of the lists. Check that the ids match.")
    measure = Measure.parse(f"ndcg@{n}")
    with collected_warnings():  # the ruled lists have given each of them
        costs = cost_of_rules(rank, rules, ruled, judged, measure.text)
    plain, *others = costs.iter_rows(named=True)
    note(f"With no rules, {measure.heading} is {plain['value']:.4f} over {len(judged):,} lists.")
    for row in others if plain["value"] else []:
        flag = "--" + row["run"].replace("_", "-").replace("tags", "tag")
        which = ALL if row["run"] == ALL else f"{flag} alone"
        change, low, high = (
            (row[end] or 0) / plain["value"] for end in ("difference", "low", "high")
        )
        interval = "" if row["low"] is None else f" (95% interval {low:+.1%} to {high:+.1%})"
        note(f"With {which} it is {row['value']:.4f}: {change:+.1%}{interval}.")
