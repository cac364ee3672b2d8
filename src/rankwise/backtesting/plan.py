"""What a backtest compares, checked before any file is read."""

from collections.abc import Callable, Mapping, Sequence
from typing import Annotated, Any, TypeAlias

from rankwise.core.errors import SettingError, require_choice
from rankwise.core.limits import require_list_length
from rankwise.data.log.clock import Horizon
from rankwise.formats.names import model_named
from rankwise.measures.measure import Measure, MeasuresLike, parse_measures
from rankwise.model.settings import Within, check_setting
from rankwise.sources import Again, CustomRecommender, Recommender, Scorer, Trending
from rankwise.tasks.inference import timed_task

ModelLike: TypeAlias = str | Recommender | Scorer
ModelsLike: TypeAlias = ModelLike | Sequence[ModelLike] | Mapping[str, ModelLike]

MOST_WINDOWS = 200


class Plan:
    """The arguments of `backtest`, with the models by name, each told what the lists are for."""

    def __init__(
        self,
        models: ModelsLike,
        horizon: str | float,
        *,
        windows: int | None = None,
        repeats: bool = False,
        new_items: bool = False,
        baseline: str | None = None,
        measures: "MeasuresLike | None" = None,
        n: int = 20,
        seed: int = 0,
    ) -> None:
        self.task = timed_task(Horizon.parse(horizon), repeats=repeats)
        self.n, self.windows, self.new_items = require_list_length(n), windows, new_items
        if windows is not None:
            check_setting("windows", windows, Annotated[int, Within(1, MOST_WINDOWS)])
        stated = {"horizon": self.task.horizon} | ({"repeats": True} if repeats else {})
        wider = stated | ({"new_items": True} if new_items else {})
        named = by_name(models, lambda model: recommender_of(model, {"seed": seed}))
        self.models = {name: _given(model, wider) for name, model in named.items()}
        for usual in (Trending(seed=seed), Again(seed=seed)):
            self.models.setdefault(usual.kind, _given(usual, stated))
        self.baseline = baseline or (Again.kind if repeats else Trending.kind)
        require_choice("baseline", self.baseline, self.models)
        self.measures = _measures(measures, self.n)
        self.measure = self.measures[0]  # which the report leads with


def recommender_of(model: ModelLike, settings: Mapping[str, Any]) -> Recommender:
    """Return a recommender as it is, or else build one with these settings."""
    if isinstance(model, Recommender):
        return model
    if not isinstance(model, str):
        return CustomRecommender(model, **settings)
    built = model_named(model, settings)
    if not isinstance(built, Recommender):
        raise SettingError(f"A backtest compares recommenders, and {model} ranks documents.")
    return built


def by_name(models: ModelsLike, build: Callable[[Any], Recommender]) -> dict[str, Recommender]:
    """Build one model or several, and name each by its kind, unless a dict names them."""
    if isinstance(models, Mapping):
        return {str(name): build(model) for name, model in models.items()}
    listed = [models] if isinstance(models, str) or not isinstance(models, Sequence) else models
    built = [build(model) for model in listed]
    named = {model.kind: model for model in built}
    if len(named) < len(built):
        raise SettingError("A model is named twice. To compare settings, give a dict of models.")
    return named


def _given(model: Recommender, task: dict[str, Any]) -> Recommender:
    """Return a copy with these settings, on the model itself or on the one that it wraps."""
    names = {key: key.rpartition("__")[2] for key in model.get_params(deep=True)}
    return model.clone(**{key: task[name] for key, name in names.items() if name in task})


def _measures(measures: "MeasuresLike | None", n: int) -> list[Measure]:
    parsed = parse_measures(measures or [f"ndcg@{n}", f"recall@{n}"])
    for measure in parsed:
        if not measure.is_accuracy:
            raise SettingError(
                f"{measure} is not a measure of accuracy. Diversity and coverage are always given."
            )
        if (measure.cutoff or n) > n:
            raise SettingError(f"{measure} needs longer lists than {n}. Add -n {measure.cutoff}.")
    return parsed
