"""What a study compares, and on which data."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any

from rankwise.backtesting.plan import ModelsLike, by_name
from rankwise.core.errors import InputError, SettingError, require_choice
from rankwise.core.limits import MAX_LIST_LENGTH
from rankwise.data.catalogue.items import Items
from rankwise.data.judgments import Judgments
from rankwise.data.log.clock import Horizon
from rankwise.data.log.interactions import Interactions
from rankwise.data.splits import Split
from rankwise.diversity import METHODS, REGULARISERS, paper
from rankwise.diversity.goal import CANDIDATES_PER_PLACE, DiversityGoal
from rankwise.model.settings import Positive, Share, Within, check_setting
from rankwise.sources import RankALS, Recommender, ScorerModel
from rankwise.stack import RECOMMENDERS
from rankwise.tasks import RandomShare, Task
from rankwise.tasks.inference import is_none, timed_task
from rankwise.tasks.outer import KNOWN_USERS, outer_folds

DEFAULT_MODELS = ("ials", "rankals", "ease", "stack")
MODELS_FOR_A_HORIZON = ("ials", "trending", "sequence", "stack")
_CURVE = (0.25, 0.5, 1.0, 1.5, 2.0)  # as multiples of the headline's gain
_FEWEST_USERS = 10


class DiversityPlan:
    """The arguments of `study_diversity`, checked, with the defaults or the preset's filled in."""

    def __init__(
        self,
        models: ModelsLike | None = None,
        methods: Sequence[str] | str | None = None,
        *,
        settings: Mapping[str, Any] | None = None,
        preset: str | None = None,
        n: int = 20,
        gain: float = 0.1,
        gain_of: str | None = None,
        candidates: int | None = None,
        test: float = 0.2,
        horizon: str | float | None = None,
        repeats: bool = False,
        seed: int = 0,
    ) -> None:
        if preset is not None:
            require_choice("preset", preset, ["paper"])
        check_setting("n", n, Annotated[int, Within(3, MAX_LIST_LENGTH)])
        check_setting("gain", gain, Positive)
        check_setting("test", test, Share)
        if candidates is None:
            candidates = (paper.CANDIDATES_PER_PLACE if preset else CANDIDATES_PER_PLACE) * n
        check_setting("candidates", candidates, Annotated[int, Within(n + 1)])
        goal = DiversityGoal(n, gain=gain, gain_of=gain_of)
        self.n, self.gain, self.gain_of, self.candidates = n, gain, gain_of, candidates
        self.measure = goal.measure.text.lower()  # what the gain is of
        self.gains = [gain if step == 1 else round(gain * step, 12) for step in _CURVE]
        self.preset, self.test, self.seed = preset, test, seed

        self.task = task = _task(test, "none" if horizon is None else horizon, repeats=repeats)
        if not models and task.is_timed and not preset:
            models = [*MODELS_FOR_A_HORIZON, *["again"] * repeats]
        self.models = _named_models(models, preset, seed)
        self.base = next(iter(self.models))
        self.models[self.base].set_params(**settings or {})
        for model in self.models.values():
            if task.is_timed or model.get_params()["horizon"] is None:
                model.set_params(horizon=task.horizon, repeats=repeats)
        self.methods = _named_methods(methods, preset)

    @property
    def held_out(self) -> str:
        """Say how the data is split."""
        task = self.task
        if not task.is_timed:
            return f"{self.test:.0%} of the likes held out at random, from seed {self.seed}"
        last = "each user's last like" if task.horizon == "next" else f"the last {task.horizon}"
        return f"{last} held out, {'with' if task.repeats else 'without'} what the user already had"

    def split(self, data: Interactions, items: Items) -> tuple[Interactions, Judgments]:
        """Return the known likes of the task's last fold, and the truth for their users."""
        if self.preset:
            data = paper.as_in_the_paper(data, items)
        [fold] = outer_folds(self.task, data.events, 1, self.seed)
        train, truth = fold.known.likes(), fold.truth(fold.groups()[KNOWN_USERS])
        tagged = int(items.aligned(train.items).tagged.sum())
        if tagged <= self.n:
            raise InputError(
                f"Only {tagged:,} of the {len(train.items):,} items liked in training have tags or "
                f"vectors, too few to vary lists of {self.n}. Check that both files use the same "
                "item ids, or ask for shorter lists."
            )
        if len(truth) < _FEWEST_USERS:
            raise InputError(
                f"A study needs {_FEWEST_USERS} users with likes in both training and test, and "
                f"there are {len(truth)}. Give more data, or a lower --min-rating."
            )
        return train, truth


def _task(test: float, horizon: str | float, *, repeats: bool) -> Task:
    """A study infers nothing: with no horizon it holds likes out at random, as the paper did."""
    if not is_none(horizon):
        Split(test, horizon=horizon)  # which refuses a share beside a horizon
        return timed_task(Horizon.parse(horizon), repeats=repeats)
    if repeats:
        raise SettingError("A random split holds out no repeats. Add --horizon to --repeats.")
    return RandomShare(share=test)


def _named_models(
    models: ModelsLike | None, preset: str | None, seed: int
) -> dict[str, Recommender]:
    def build(model: Any) -> Recommender:
        if isinstance(model, ScorerModel):
            return model.clone()
        if not isinstance(model, str):
            raise SettingError(f"Give the study plain recommenders: {', '.join(RECOMMENDERS)}.")
        require_choice("recommender", model, [k for k, m in RECOMMENDERS.items() if not m.argument])
        if preset and model == "rankals":
            return RankALS(**paper.RANKALS, seed=seed)
        return RECOMMENDERS[model](seed=seed)

    if not models and preset:
        printed = build("rankals").clone(item_step="printed")
        return {"rankals": build("rankals"), "rankals as printed": printed}
    return by_name(models or DEFAULT_MODELS, build)


def _named_methods(methods: Sequence[str] | str | None, preset: str | None) -> list[str]:
    if not methods:
        return ["mmr", *REGULARISERS] if preset else list(METHODS)
    named = [methods] if isinstance(methods, str) else list(dict.fromkeys(methods))
    for name in named:
        require_choice("method", name, METHODS)
    return named
