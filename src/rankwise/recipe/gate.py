"""What a model must pass before it replaces another."""

from collections.abc import Iterable
from dataclasses import dataclass

from rankwise.core.errors import NotReplacedError, warn
from rankwise.core.progress import note
from rankwise.recipe.comparison import Comparison


@dataclass(frozen=True)
class Gate:
    """Refuses to go on, or with `force` only warns."""

    force: bool

    def judge(self, comparisons: Iterable[Comparison]) -> None:
        """Refuse at the first comparison that the new model loses."""
        comparison = None
        for comparison in comparisons:
            if comparison.is_worse:
                self.refuse(f"The new model is worse than the previous one. {comparison}")
                return
            note(str(comparison))
        if comparison is None:
            note("Too little is new to compare this model with the previous one.")

    def refuse(self, reason: str | None) -> None:
        """With no reason, all passes."""
        if reason is not None and self.force:
            warn(f"{reason} Going on, as --force says.")
        elif reason is not None:
            raise NotReplacedError(f"{reason} Nothing was written. If this is meant, add --force.")
