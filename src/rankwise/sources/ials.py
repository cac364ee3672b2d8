"""iALS: alternating least squares on implicit feedback."""

from typing import Any, ClassVar

from rankwise.core.progress import note
from rankwise.core.types import Doubles
from rankwise.data.log.histories import Histories
from rankwise.model.settings import Positive
from rankwise.model.spaces import Range, Real, Whole
from rankwise.sources.als.losses import PointwiseLoss
from rankwise.sources.factors import Factorisation, FactorModel, Factors, Iterations
from rankwise.sources.trials import CLEAR_GAIN, Trials
from rankwise.sources.validation import MOST_EVENTS_SEARCHED, Validation
from rankwise.tasks.search import STEPS, Settings, best_settings, usual_settings
from rankwise.tasks.training import TrainingSet

_LADDERS = {"ridge": STEPS, "alpha": STEPS}
_MOST_FACTOR_CELLS = 2**27  # 512 MiB of vectors
_WIDE, _MOST_WIDE_VECTORS = 512, 50_000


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
        usual = self._settings(histories, usual_settings(_LADDERS))
        if given:
            return usual
        sample = training.sample(MOST_EVENTS_SEARCHED)
        validation = Validation.of(sample)
        if not validation:
            return usual
        trials = Trials(validation)

        def scores(steps: Settings) -> Doubles:
            known = validation.folds[0].known.histories
            tried = self._settings(sample.histories, steps) | {"factors": usual["factors"]}
            return trials.scores(self.plan_with(known, tried))

        chosen = self._settings(histories, best_settings(_LADDERS, scores, margin=CLEAR_GAIN - 1))
        sizes = len(histories), len(histories.items)
        if sample is training and min(sizes) > _WIDE and sum(sizes) <= _MOST_WIDE_VECTORS:
            ridge = 0.85 * chosen["regularisation"]
            wide = chosen | {"factors": _WIDE, "regularisation": ridge}
            as_wide, as_narrow = (
                validation.scores(self.clone(**each).train_scorer).mean() for each in (wide, chosen)
            )
            # Wide vectors slow everything that follows, so they must be clearly better.
            if as_wide > CLEAR_GAIN * as_narrow:
                chosen = wide
        found = ", ".join(f"{name}={chosen[name]:.4g}" for name in chosen)
        note(f"ials chose {found} on an inner hold-out.")
        return chosen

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
