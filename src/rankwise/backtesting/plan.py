"""What a backtest compares, checked before any file is read."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, TypeAlias

from rankwise.core.errors import SettingError, require_choice
from rankwise.core.limits import require_list_length
from rankwise.data.log.clock import Horizon
from rankwise.formats.names import model_named
from rankwise.measures.measure import Measure, MeasuresLike, parse_measures
from rankwise.model.settings import Within, check_setting
from rankwise.sources import Again, CustomRecommender, Recommender, Scorer, Trending

ModelLike: TypeAlias = str | Recommender | Scorer
ModelsLike: TypeAlias = ModelLike | Sequence[ModelLike] | Mapping[str, ModelLike]

MOST_WINDOWS = 200


@dataclass(frozen=True)
class Plan:
    """The models by name, each already told what the lists are for, and how they are judged.

    `windows` is None for as many as the log holds, up to the usual number.
    """

    models: dict[str, Recommender]
    baseline: str
    horizon: Horizon
    windows: int | None
    repeats: bool
    new_items: bool
    measures: list[Measure]
    n: int

    @staticmethod
    def of(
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
    ) -> "Plan":
        """Check the arguments of `backtest`."""
        parsed, n = Horizon.parse(horizon), require_list_length(n)
        if windows is not None:
            check_setting("windows", windows, Annotated[int, Within(1, MOST_WINDOWS)])
        task: dict[str, Any] = {"horizon": str(parsed)} | ({"repeats": True} if repeats else {})
        wider = task | ({"new_items": True} if new_items else {})
        named = {name: _given(model, wider) for name, model in _by_name(models, seed).items()}
        for usual in (Trending(seed=seed), Again(seed=seed)):
            named.setdefault(usual.kind, _given(usual, task))
        baseline = baseline or (Again.kind if repeats else Trending.kind)
        require_choice("baseline", baseline, named)
        return Plan(named, baseline, parsed, windows, repeats, new_items, _measures(measures, n), n)

    @property
    def measure(self) -> Measure:
        """The measure that the report leads with."""
        return self.measures[0]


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


def _by_name(models: ModelsLike, seed: int) -> dict[str, Recommender]:
    if isinstance(models, Mapping):
        return {str(name): recommender_of(each, {"seed": seed}) for name, each in models.items()}
    listed = [models] if isinstance(models, str) or not isinstance(models, Sequence) else models
    built = [recommender_of(each, {"seed": seed}) for each in listed]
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
