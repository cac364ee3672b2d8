"""What a study compares, and on which data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, TypeAlias

import numpy as np

from rankwise.backtesting.windows import KNOWN_USERS, Window, steps_back, task_on, timed
from rankwise.core.errors import InputError, SettingError, require_choice
from rankwise.core.limits import MAX_LIST_LENGTH
from rankwise.data.catalogue.items import Items
from rankwise.data.log.clock import Horizon
from rankwise.data.log.interactions import Interactions
from rankwise.data.splits import Split
from rankwise.diversity import METHODS, REGULARISERS, paper
from rankwise.diversity.goal import CANDIDATES_PER_PLACE, DiversityGoal
from rankwise.model.settings import Positive, Share, Within, check_setting
from rankwise.sources import RankALS, Recommender, ScorerModel
from rankwise.stack import RECOMMENDERS
from rankwise.tasks import NextStep, RandomShare, Task, TimeWindow
from rankwise.tasks.inference import is_none

ModelsLike: TypeAlias = str | Recommender | Sequence[str | Recommender] | Mapping[str, Recommender]

DEFAULT_MODELS = ("ials", "rankals", "ease", "stack")
MODELS_FOR_A_HORIZON = ("ials", "trending", "sequence", "stack")
_CURVE = (0.25, 0.5, 1.0, 1.5, 2.0)  # as multiples of the headline's gain
_FEWEST_USERS = 10


@dataclass(frozen=True)
class DiversityPlan:
    """The first model gets every method, and the others get the first method."""

    models: dict[str, Recommender]
    methods: list[str]
    preset: str | None
    n: int
    gain: float
    candidates: int
    test: float
    seed: int
    gain_of: str | None = None
    task: Task = field(default_factory=RandomShare)

    @staticmethod
    def of(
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
    ) -> "DiversityPlan":
        """Check every choice, and fill in the defaults or the preset's."""
        if preset is not None:
            require_choice("preset", preset, ["paper"])
        check_setting("n", n, Annotated[int, Within(3, MAX_LIST_LENGTH)])
        check_setting("gain", gain, Positive)
        check_setting("test", test, Share)
        if candidates is None:
            candidates = (paper.CANDIDATES_PER_PLACE if preset else CANDIDATES_PER_PLACE) * n
        check_setting("candidates", candidates, Annotated[int, Within(n + 1)])
        DiversityGoal(n, gain=gain, gain_of=gain_of)
        task = _task(test, horizon, repeats=repeats)
        if not models and task.is_timed and not preset:
            models = [*MODELS_FOR_A_HORIZON, *["again"] * repeats]
        named = _named_models(models, preset, seed)
        next(iter(named.values())).set_params(**settings or {})
        for model in named.values():
            if task.is_timed or model.get_params()["horizon"] is None:
                model.set_params(horizon=task.horizon, repeats=repeats)
        sizes = n, gain, candidates, test, seed
        return DiversityPlan(named, _named_methods(methods, preset), preset, *sizes, gain_of, task)

    @property
    def measure(self) -> str:
        """What the gain is of."""
        return str(DiversityGoal(self.n, gain=self.gain, gain_of=self.gain_of).measure.text).lower()

    @property
    def held_out(self) -> str:
        """Say how the data is split."""
        task = self.task
        if not task.is_timed:
            return f"{self.test:.0%} of the likes held out at random, from seed {self.seed}"
        last = "each user's last like" if task.horizon == "next" else f"the last {task.horizon}"
        return f"{last} held out, {'with' if task.repeats else 'without'} what the user already had"

    @property
    def base(self) -> str:
        return next(iter(self.models))

    @property
    def gains(self) -> list[float]:
        return [self.gain if step == 1 else round(self.gain * step, 12) for step in _CURVE]

    def split(self, data: Interactions, items: Items) -> tuple[Interactions, Interactions]:
        """Return the training and test likes: of a backtest's last window, or as in the paper."""
        if self.preset:
            data = paper.as_in_the_paper(data, items)
        if self.task.is_timed:
            log = timed(data.events)
            task = task_on(log, Horizon.parse(self.task.horizon))
            window = Window(log, task, *steps_back(log, task, 1))
            listable = window.groups(repeats=self.task.repeats)[KNOWN_USERS]
            train, test = window.before.likes(), Interactions.of(window.likes.keep(listable))
        else:
            train, test = data.split(self.test, by="random", seed=self.seed)
        tagged = int(items.aligned(train.items).tagged.sum())
        if tagged <= self.n:
            raise InputError(
                f"Only {tagged:,} of the {len(train.items):,} items liked in training have tags or "
                f"vectors, too few to vary lists of {self.n}. Check that both files use the same "
                "item ids, or ask for shorter lists."
            )
        judged = int(np.sum(train.users.find(test.users) >= 0))
        if judged < _FEWEST_USERS:
            raise InputError(
                f"A study needs {_FEWEST_USERS} users with likes in both training and test, and "
                f"there are {judged}. Give more data, or a lower --min-rating."
            )
        return train, test.keep(train.users.find(test.users)[test.user] >= 0)


def _task(test: float, horizon: str | float | None, *, repeats: bool) -> Task:
    """A study infers nothing: with no horizon it holds likes out at random, as the paper did."""
    if horizon is None or is_none(horizon):
        if repeats:
            raise SettingError("A random split holds out no repeats. Add --horizon to --repeats.")
        return RandomShare(share=test)
    Split(test, horizon=horizon)
    if Horizon.parse(horizon).is_next:
        return NextStep(repeats=repeats)
    return TimeWindow(length=str(Horizon.parse(horizon)), repeats=repeats)


def _named_models(
    models: ModelsLike | None, preset: str | None, seed: int
) -> dict[str, Recommender]:
    def named(name: str) -> Recommender:
        require_choice("recommender", name, [k for k, m in RECOMMENDERS.items() if not m.argument])
        if preset and name == "rankals":
            return RankALS(**paper.RANKALS, seed=seed)
        return RECOMMENDERS[name](seed=seed)

    if models is None and preset:
        printed = named("rankals").clone(item_step="printed")
        return {"rankals": named("rankals"), "rankals as printed": printed}
    if isinstance(models, Mapping):
        pairs = list(models.items())
    else:
        given = [models] if isinstance(models, str | Recommender) else models
        built = [named(m) if isinstance(m, str) else m for m in given or DEFAULT_MODELS]
        pairs = [(getattr(model, "kind", ""), model) for model in built]
    if not pairs or not all(isinstance(model, ScorerModel) for _, model in pairs):
        raise SettingError(f"Give the study plain recommenders: {', '.join(RECOMMENDERS)}.")
    if len(dict(pairs)) < len(pairs):
        raise SettingError("A model is named twice. To compare settings, give a dict of models.")
    return {str(name): model.clone() for name, model in pairs}


def _named_methods(methods: Sequence[str] | str | None, preset: str | None) -> list[str]:
    if not methods:
        return ["mmr", *REGULARISERS] if preset else list(METHODS)
    named = [methods] if isinstance(methods, str) else list(dict.fromkeys(methods))
    for name in named:
        require_choice("method", name, METHODS)
    return named
