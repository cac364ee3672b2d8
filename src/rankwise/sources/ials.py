"""iALS: alternating least squares on implicit feedback."""

from typing import Any, ClassVar

from rankwise.core.progress import note
from rankwise.core.sharing import shared
from rankwise.core.types import Doubles
from rankwise.data.log.histories import Histories
from rankwise.model.settings import Positive
from rankwise.model.spaces import Range, Real, Whole
from rankwise.sources.als.losses import PointwiseLoss
from rankwise.sources.factors import Factorisation, FactorModel, Factors, Iterations
from rankwise.sources.trials import CLEAR_GAIN, Trials
from rankwise.sources.validation import Validation
from rankwise.tasks.search import STEPS, Settings, best_settings, usual_settings
from rankwise.tasks.training import TrainingSet

_LADDERS = {"ridge": STEPS, "alpha": STEPS}
_MOST_FACTOR_CELLS = 2**27  # 512 MiB of vectors
_WIDE, _MOST_WIDE_VECTORS, _MOST_WIDE_EVENTS = 512, 50_000, 3_000_000


class IALS(FactorModel, kind="ials"):
    """Fits 1 for each like, with confidence 1 + α·weight, and 0 for every other pair.

    With no setting given, `alpha`, `regularisation` and `factors` come from a short search on an
    inner hold-out. Giving any setting switches the search off, and what is not given then follows
    the size of the data. See `PointwiseLoss` for the equation.

    >>> IALS(factors=2).fit({"user": [1, 1, 2], "item": ["a", "b", "a"]}).rank()[2]
    ['b']
    """

    factors: Factors | None = None
    iterations: Iterations | None = None
    alpha: Positive | None = None
    regularisation: Positive | None = None

    search_space: ClassVar[dict[str, Range]] = {
        "factors": Whole(16, 256, step=16),
        "alpha": Real(0.3, 50, log=True),
        "regularisation": Real(1, 1000, log=True),
    }

    def plan(self, training: TrainingSet) -> Factorisation:
        return self.plan_with(training.histories, self._choose(training))

    def plan_with(self, histories: Histories, chosen: dict[str, Any]) -> Factorisation:
        loss = PointwiseLoss(len(histories.items), chosen["alpha"], chosen["regularisation"])
        return Factorisation(loss, chosen["factors"], chosen["iterations"], self.seed, chosen)

    def _choose(self, training: TrainingSet) -> dict[str, Any]:
        histories = training.histories
        given = self.factors or self.iterations or self.alpha or self.regularisation
        steps = None if given else shared((IALS, histories), lambda: self._steps_for(training))
        chosen = self._settings(histories, steps or usual_settings(_LADDERS))
        if steps is None:
            return chosen
        sizes = len(histories), len(histories.items)
        if min(sizes) > _WIDE and sum(sizes) <= _MOST_WIDE_VECTORS:
            chosen = self._wide_or(chosen, training)
        found = ", ".join(f"{name}={chosen[name]:.4g}" for name in chosen)
        note(f"ials chose {found} on an inner hold-out.")
        return chosen

    def _steps_for(self, training: TrainingSet) -> Settings | None:
        """Steps are from settings that follow the size of the log, so a sample can find them."""
        sample = training.for_trials()
        if sample is not training and training.task.is_timed:
            # The card's copy knows just this, so one search serves both.
            known = next((fold.known for fold in sample.folds(count=1)), sample)
            if steps := shared((IALS, known.histories), lambda: self._search(known)):
                return steps
        return self._search(sample)

    def _search(self, training: TrainingSet) -> Settings | None:
        if not (validation := Validation.of(training)):
            return None
        trials, known = Trials(validation), validation.folds[0].known.histories

        def scores(steps: Settings) -> Doubles:
            return trials.scores(self.plan_with(known, self._settings(training.histories, steps)))

        return best_settings(_LADDERS, scores, margin=CLEAR_GAIN - 1)

    def _wide_or(self, narrow: dict[str, Any], training: TrainingSet) -> dict[str, Any]:
        """Wide vectors slow everything that follows, so they must be clearly better."""
        wide = narrow | {"factors": _WIDE, "regularisation": 0.85 * narrow["regularisation"]}
        if training.size > _MOST_WIDE_EVENTS or not (validation := Validation.of(training)):
            return narrow
        as_wide, as_narrow = (
            validation.scores(self.clone(**each).train_scorer).mean() for each in (wide, narrow)
        )
        return wide if as_wide > CLEAR_GAIN * as_narrow else narrow

    def _settings(self, history: Histories, steps: Settings) -> dict[str, Any]:
        weight = history.mean_weight
        alpha = self.alpha or 5 * 2.2 ** steps["alpha"] / weight
        # A heavier confidence amplifies the noise too, though by less than in proportion.
        ridge = 1.1 * history.noise_level * (1 + alpha * weight) ** 0.7 * 1.35 ** steps["ridge"]
        room = _MOST_FACTOR_CELLS // (len(history) + len(history.items)) // 32 * 32
        return {
            "factors": self.factors or min(max(room, 32), 192),
            "iterations": self.iterations or 6,
            "alpha": alpha,
            "regularisation": self.regularisation or ridge,
        }
