"""What a model must pass before it replaces another."""

from collections.abc import Iterable
from dataclasses import dataclass

from rankwise.core.errors import NotReplacedError, warn
from rankwise.core.progress import note
from rankwise.data.log.interactions import Interactions
from rankwise.data.search.documents import Documents
from rankwise.model.base import Model
from rankwise.rankers import Ranker
from rankwise.recipe.comparison import Comparison, compare_rankers, compare_recommenders
from rankwise.recipe.coverage import missing_from_documents, missing_from_log
from rankwise.sources import Recommender


@dataclass(frozen=True)
class Gate:
    """Refuses to go on, or with `force` only warns. With no `previous` model, all passes."""

    previous: Model | None
    force: bool = False

    def check_data(self, data: Interactions | Documents) -> None:
        """Call this before the training, which it may spare."""
        old = plain_part(self.previous)
        if isinstance(old, Recommender) and isinstance(data, Interactions):
            self._refuse(missing_from_log(old.pipeline_.stage.histories, data))
        elif isinstance(old, Ranker) and isinstance(data, Documents):
            self._refuse(missing_from_documents(old, data))

    def check_model(
        self, model: Model, documents: Documents | None = None, valid: Documents | None = None
    ) -> None:
        """Compare the two before diversity, whose cost in accuracy is meant."""
        old, new = plain_part(self.previous), plain_part(model)
        if isinstance(old, Recommender) and isinstance(new, Recommender):
            self.judge(compare_recommenders(old, new))
        elif isinstance(old, Ranker) and isinstance(new, Ranker) and documents is not None:
            self.judge(compare_rankers(old, new, documents, valid))

    def judge(self, comparisons: Iterable[Comparison]) -> None:
        """Refuse at the first comparison that the new model loses."""
        comparison = None
        for comparison in comparisons:
            if comparison.is_worse:
                self._refuse(f"The new model is worse than the previous one. {comparison}")
                return
            note(str(comparison))
        if comparison is None:
            note("Too little is new to compare this model with the previous one.")

    def _refuse(self, reason: str | None) -> None:
        if reason is not None and self.force:
            warn(f"{reason} Going on, as --force says.")
        elif reason is not None:
            raise NotReplacedError(f"{reason} Nothing was written. If this is meant, add --force.")


def plain_part(model: Model | None) -> Model | None:
    """Return the model inside any forecaster and diversity."""
    while model is not None and "model_" in vars(model):
        model = vars(model)["model_"]
    return model
