"""The ways to make lists diverse, by name."""

from dataclasses import dataclass
from typing import Literal

from rankwise.core.errors import SettingError, require_choice
from rankwise.model.settings import NonNegative, Share, check_setting


@dataclass(frozen=True)
class Method:
    """`usual` is where a search for the strength starts, and `most` is a strong setting.

    A regulariser has neither, since its scale follows the data. A `blend` weighs score against
    diversity, so its strength is at most 1.
    """

    name: str
    family: Literal["reranker", "tilt", "regulariser"]
    usual: float = 0.0
    most: float = 0.0
    blend: bool = False


RERANKERS = {
    method.name: method
    for method in [
        Method("msd", "reranker", usual=0.08, most=0.4),
        Method("mmr", "reranker", usual=0.4, most=1.0, blend=True),
        Method("mmr-max", "reranker", usual=0.5, most=1.0, blend=True),
        Method("dpp", "reranker", usual=0.3, most=1.0, blend=True),
        Method("xquad", "reranker", usual=0.95, most=1.0, blend=True),
        Method("calibrated", "reranker", usual=0.9, most=1.0, blend=True),
    ]
}
REGULARISERS = {
    name: Method(name, "regulariser")
    for name in ["lapdq-min", "lapdq-max", "dq-min", "dq-max", "plapdq-min", "plapdq-max"]
}
METHODS = RERANKERS | {"tilt": Method("tilt", "tilt", usual=1.5, most=8.0)} | REGULARISERS


def reranker_named(name: str) -> Method:
    if name in METHODS and name not in RERANKERS:
        raise SettingError(
            f"{name} works inside a model, not on a run. Use train --diversity {name}, or "
            f"Diversified in Python. The re-rankers are: {', '.join(RERANKERS)}."
        )
    require_choice("re-ranker", name, RERANKERS)
    return RERANKERS[name]


def check_aim(
    method: Method, strength: float | None, gain: float | None, budget: float | None
) -> None:
    """Refuse anything but one of the three, within its range."""
    if [strength, gain, budget].count(None) != 2:
        raise SettingError(
            "Say how diverse the lists should be with exactly one of --gain (such as 0.10 more "
            "ILD), --budget (such as 0.02 of nDCG) and --strength."
        )
    check_setting("gain", gain, NonNegative | None)
    check_setting("budget", budget, Share | None)
    check_setting("strength", strength, NonNegative | None)
    if method.blend and strength is not None and strength > 1:
        raise SettingError(f"The strength of {method.name} is from 0 to 1, not {strength}.")
