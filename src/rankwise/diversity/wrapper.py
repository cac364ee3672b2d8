"""The settings and results that a diversified recommender and search ranker share."""

import copy
from dataclasses import field
from typing import Annotated, Any, Self

from rankwise.core.errors import InputError
from rankwise.core.limits import MAX_LIST_LENGTH
from rankwise.core.stored import require
from rankwise.data.catalogue.items import Items
from rankwise.diversity.goal import DiversityGoal
from rankwise.diversity.method import DiversityMethod
from rankwise.diversity.methods import method_named
from rankwise.model.base import Model, learned
from rankwise.model.settings import Within

Length = Annotated[int, Within(2, MAX_LIST_LENGTH)]


class DiversityWrapper(Model):
    """A model, and how to make its lists diverse. `Diversified` explains the settings."""

    model: Model = field(kw_only=False)
    method: str = field(default="msd", kw_only=False)
    strength: float | None = None
    gain: float | None = None
    budget: float | None = None
    gain_of: str | None = None
    scale: float | None = None
    n: Length = 20
    candidates: Length | None = None

    model_: Model = learned()
    strength_: float = learned()
    scale_: float | None = learned()
    gain_: float | None = learned()

    def __post_init__(self) -> None:
        super().__post_init__()
        self.record.check(self.goal)

    @property
    def record(self) -> DiversityMethod:
        """The method that `method` names."""
        return method_named(self.method)

    @property
    def goal(self) -> DiversityGoal:
        """The settings that say how diverse the lists should be."""
        aim = self.strength, self.gain, self.budget
        return DiversityGoal(self.n, *aim, self.gain_of, self.scale, self.candidates)

    def with_strength(self, strength: float, *, scale: float | None = None) -> Self:
        """Return this fitted re-ranker or tilt at another strength, with no training.

        Args:
            strength: The method's own λ.
            scale: For msd, what all scores are divided by. By default, the fitted `scale_`.

        >>> from rankwise import Diversified, Popular
        >>> log = {"user": [1, 2, 2, 2, 3, 3], "item": ["z", "a", "b", "c", "a", "b"]}
        >>> tags = {"item": ["a", "b", "c"], "tags": ["jazz", "jazz", "folk"]}
        >>> model = Diversified(Popular(), strength=0, n=2).fit(log, items=tags)
        >>> model.rank()[1], model.with_strength(2).rank()[1]
        (['a', 'b'], ['a', 'c'])
        """
        aim = {"strength": strength, "gain": None, "budget": None}
        other = copy.copy(self).set_params(**aim | ({} if scale is None else {"scale": scale}))
        other.strength_, other.scale_, other.gain_ = float(strength), scale or self.scale_, None
        other._adjust()
        return other

    def _adjust(self) -> None:
        """Replace the fitted state with one at `strength_` and `scale_`."""
        raise NotImplementedError

    def summary(self) -> dict[str, Any]:
        found = {"method": self.method, "strength": self.strength_, "gain": self.gain_, "n": self.n}
        extra = {"gain_of": self.gain_of, "scale": self.scale_}
        found |= {name: value for name, value in extra.items() if value is not None}
        return self.model_.summary() | {"diversity": found}

    def verify(self) -> None:
        super().verify()
        inside = isinstance(self.model_, type(self.model)) and self.model_.is_fitted
        require(inside, "the inner model does not fit")
        self.record.check(DiversityGoal(self.n, self.strength_, scale=self.scale_))


def required_items(items: Items | None) -> Items:
    """Refuse to go on without the items' distances."""
    if items is None:
        raise InputError("Diverse lists need the items' tags or vectors: add --items.")
    return items
