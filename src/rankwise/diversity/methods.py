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
    about: str
    usual: float = 0.0
    most: float = 0.0

    @property
    def blend(self) -> bool:
        return self.most == 1


RERANKERS = {
    name: Method(name, "reranker", about, usual, most=0.4 if name == "msd" else 1.0)
    for name, usual, about in [
        ("msd", 0.08, "Picks by score plus the sum of distances to the picks."),
        ("mmr", 0.4, "Picks by the z-scores of score and of mean distance to the picks."),
        ("mmr-max", 0.5, "Picks by score and the distance to the nearest pick."),
        ("dpp", 0.3, "Picks by score and the volume that the picks span."),
        ("xquad", 0.95, "Picks by score and the user's tags that are not yet covered."),
        ("calibrated", 0.9, "Picks by score and how near the list's tag mix is to the user's."),
    ]
}
REGULARISERS = {
    f"{name}-{end}": Method(f"{name}-{end}", "regulariser", f"Training {end}imises {term} too.")
    for name, term in [("lapdq", "tr(QᵀLQ)"), ("dq", "tr(QᵀDQ)"), ("plapdq", "tr(PQᵀLQPᵀ)")]
    for end in ("min", "max")
}
TILT = Method("tilt", "tilt", "Tilts each user's vector away from their commonest tags.", 1.5, 8.0)
METHODS = RERANKERS | {"tilt": TILT} | REGULARISERS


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
