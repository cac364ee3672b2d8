"""iALS: alternating least squares on implicit feedback."""

from functools import cache
from typing import Any, Self, TypeAlias

from rankwise.core.progress import note
from rankwise.core.stored import require
from rankwise.model.base import learned
from rankwise.model.settings import Positive
from rankwise.recommenders.als.losses import Loss, PointwiseLoss
from rankwise.recommenders.factors import FactorModel, Factors, Iterations
from rankwise.recommenders.holdout import HoldOut, climb

Steps: TypeAlias = tuple[int, int]  # how far α and the ridge are from their usual values

_MOST_LIKES_SEARCHED = 3_000_000
_MOST_FACTOR_CELLS = 2**27  # 512 MiB of vectors
_WIDE, _MOST_WIDE_VECTORS = 512, 50_000


class IALS(FactorModel, kind="ials"):
    """Fits 1 for each like, with confidence 1 + α·weight, and 0 for every other pair.

    With no setting given, `alpha`, `regularisation` and `factors` come from a short search on an
    inner hold-out. Giving any setting, or over three million likes, switches the search off, and
    what is not given then follows the size of the data. See `PointwiseLoss` for the equation.
    """

    factors: Factors | None = None
    iterations: Iterations | None = None
    alpha: Positive | None = None
    regularisation: Positive | None = None

    chosen_: dict[str, Any] = learned()

    def settle(self) -> None:
        self.chosen_ = self._settings((0, 0))
        given = self.factors or self.iterations or self.alpha or self.regularisation
        if given or self.history_.like_count > _MOST_LIKES_SEARCHED:
            return
        held = HoldOut.of(self.history_, self.seed)
        if not held.is_telling:
            return
        moves = [
            lambda at, a=a, r=r: (at[0] + a, at[1] + r)
            for a, r in [(0, 1), (0, -1), (1, -1), (-1, 1)]
        ]
        score = cache(lambda **settings: held.score(self.clone(**settings)))
        self.chosen_ = self._settings(climb((0, 0), moves, lambda at: score(**self._settings(at))))
        sizes = len(self.history_), len(self.catalogue)
        if min(sizes) > _WIDE and sum(sizes) <= _MOST_WIDE_VECTORS:
            ridge = 0.85 * self.chosen_["regularisation"]
            wide = self.chosen_ | {"factors": _WIDE, "regularisation": ridge}
            # Wide vectors slow everything that follows, so they must be clearly better.
            if score(**wide) > 1.01 * score(**self.chosen_):
                self.chosen_ = wide
        found = ", ".join(f"{name}={self.chosen_[name]:.4g}" for name in self.chosen_)
        note(f"ials chose {found} on an inner hold-out.")

    def _settings(self, steps: Steps) -> dict[str, Any]:
        history = self.history_
        weight = history.mean_weight
        alpha = self.alpha or 5 * 2.2 ** steps[0] / weight
        # A heavier confidence amplifies the noise too, though by less than in proportion.
        ridge = 1.1 * history.noise_level * (1 + alpha * weight) ** 0.7 * 1.35 ** sum(steps)
        room = _MOST_FACTOR_CELLS // (len(history) + len(history.items)) // 32 * 32
        return {
            "factors": self.factors or min(max(room, 32), 192),
            "iterations": self.iterations or 6,
            "alpha": alpha,
            "regularisation": self.regularisation or ridge,
        }

    def settled(self) -> Self:
        return self.clone(**self.chosen_)

    def schedule(self) -> tuple[int, int]:
        return self.chosen_["factors"], self.chosen_["iterations"]

    def loss(self) -> Loss:
        return PointwiseLoss(
            len(self.catalogue), self.chosen_["alpha"], self.chosen_["regularisation"]
        )

    def summary(self) -> dict[str, Any]:
        return super().summary() | {"chosen": self.chosen_}

    def verify(self) -> None:
        super().verify()
        complete = isinstance(self.chosen_, dict) and len(self.chosen_) == 4
        require(complete and all(self.chosen_.values()), "a chosen setting is missing")
        self.settled()  # checks each one's range
