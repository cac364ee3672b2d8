"""The search of settings that a model makes by itself: a short climb, one setting at a time."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from rankwise.core.types import Doubles

Settings: TypeAlias = dict[str, Any]


class Ladder(NamedTuple):
    """The values that a setting may take, in order, and the one to start from."""

    values: Sequence[Any]
    usual: Any


STEPS = Ladder(range(-3, 4), 0)  # for a setting that moves by ratios from its usual value


def usual_settings(ladders: Mapping[str, Ladder]) -> Settings:
    return {name: ladder.usual for name, ladder in ladders.items()}


def best_settings(
    ladders: Mapping[str, Ladder],
    scores: Callable[[Settings], Doubles],
    *,
    margin: float = 0.0,
    standard_errors: float = 0.0,
    patience: int = 1,
) -> Settings:
    """Move each setting in turn up its ladder, and then down, for as long as that helps.

    Args:
        ladders: Each setting's.
        scores: Gives each asked user's score under some settings. It is asked once for each.
        margin: The share by which a step must beat the best so far.
        standard_errors: By how many a step must beat the usual value, so that chance, or one odd
            user, seldom changes a choice.
        patience: How many steps in a row may fail.

    >>> best_settings({"x": STEPS}, lambda at: np.array([9.0 - (at["x"] - 2) ** 2]))
    {'x': 2}
    """
    cached = cache(lambda values: scores(dict(zip(ladders, values, strict=True))))

    def scored(settings: Settings) -> Doubles:
        return cached(tuple(settings.values()))

    best = usual_settings(ladders)
    for name, (values, usual) in ladders.items():
        start, at = scored(best), values.index(usual)
        for way in (values[at + 1 :], values[:at][::-1]):
            failures = 0
            for value in way:
                step = best | {name: value}
                gains = scored(step) - start
                noise = standard_errors * gains.std() / np.sqrt(len(gains))
                if (
                    scored(step).mean() > (1 + margin) * scored(best).mean()
                    and gains.mean() > noise
                ):
                    best, failures = step, 0
                elif (failures := failures + 1) == patience:
                    break
            if best[name] != usual and patience == 1:
                break  # what rose one way will not rise the other
    return best
