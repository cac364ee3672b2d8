"""A model that also says how good each of its lists is likely to be."""

from collections.abc import Iterator, Sequence
from dataclasses import field
from typing import Annotated, Any, Literal, Self

import polars as pl

from rankwise.core.errors import InputError, SettingError, warn
from rankwise.core.progress import note
from rankwise.core.stored import require
from rankwise.core.types import Frame, PathLike
from rankwise.data.coerce import as_documents, as_run
from rankwise.data.documents import Documents
from rankwise.data.features import Features
from rankwise.data.ids import IdsLike
from rankwise.data.interactions import Interactions
from rankwise.data.items import Items
from rankwise.data.judgments import Judgments
from rankwise.data.run import Run
from rankwise.diversity import Diversified
from rankwise.forecast import training
from rankwise.forecast.lists import FEWEST_QUERIES, Examples, Lists, measure_texts
from rankwise.forecast.methods import Method, method_named
from rankwise.forecast.predictor import Predictor
from rankwise.forecast.signals import PREDICTORS
from rankwise.forecast.sources import queries, runs
from rankwise.forecast.sources import users as user_lists
from rankwise.forecast.tuning import Budget, tuned
from rankwise.measures.conventions import convention_named
from rankwise.model.base import Model, learned
from rankwise.model.settings import Share, Within, check_setting
from rankwise.rankers.base import Ranker
from rankwise.recommenders.base import Audience, Recommender, warn_of_cold
from rankwise.recommenders.rules import Rules

Unit = Annotated[float, Within(0, 1)]


class Forecaster(Model, kind="forecaster"):
    """Trains a ranker or recommender, and forecasts the measures of its lists without any grades.

    With `prefit` the model stays as it is, and with no model it forecasts another system's runs.

    Attributes:
        method: `blend`, one of the thesis's nine, or a baseline such as `nqc`.
        method_settings: The method's own settings, by name.
        preset: `thesis` trains the networks as the thesis did: plain SGD on batches of 10.
        convention: Whose definition of the measures is forecast.
        folds: How many copies of the model make the training lists. By default it follows the
            size of the data.
        holdout, holdout_by: For a recommender, the share of likes that judges a list, and which.
        max_queries: The most queries or users to learn from. More are sampled.
    """

    model: Model | None = field(default=None, kw_only=False)
    measures: Sequence[str] | str = field(default=("ndcg@10",), kw_only=False)
    method: str = "blend"
    method_settings: dict[str, Any] | None = None
    preset: Literal["thesis"] | None = None
    prefit: bool = False
    convention: str = "default"
    folds: Annotated[int, Within(2, 100)] | None = None
    holdout: Share = 0.2
    holdout_by: Literal["random", "time"] = "random"
    max_queries: Annotated[int, Within(FEWEST_QUERIES)] = 20_000

    model_: Ranker | Recommender | None = learned()
    predictors_: list[Predictor] = learned()  # for a run with features, the second needs none
    features_: Features | None = learned()
    depth_: int = learned()
    stands_for_: str = learned()

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.model, Ranker | Recommender | Forecaster | None):
            raise SettingError(f"model must be a ranker or a recommender, not {self.model!r}.")
        measure_texts(self.measures)
        convention_named(self.convention)
        self._method()

    def fit(
        self,
        data: Documents | Interactions | Judgments | Frame | None = None,
        *,
        valid: Documents | Interactions | Frame | None = None,
        items: Items | Frame | None = None,
        run: Run | Frame | None = None,
        truth: Judgments | Documents | Interactions | Frame | None = None,
        trials: int | None = None,
        minutes: float | None = None,
        journal: PathLike | None = None,
    ) -> Self:
        """Learn from a model's training data, or from a `run` and its `truth` or graded `data`.

        `trials` or `minutes` tunes the method on the training queries, and `journal` lets that
        search resume.
        """
        method, model = self._method(), self._model_to_fit()
        method.require_usable()
        budget = Budget(trials, minutes, journal)
        if isinstance(model, Ranker):
            _refuse("a ranker", items=items, run=run, truth=truth)
            made = training.from_ranker(self, model, _needed(data, "graded documents"), valid)
        elif isinstance(model, Recommender):
            spends = isinstance(model, Diversified) and not self.prefit
            _refuse("a recommender", valid=None if spends else valid, run=run, truth=truth)
            likes = _needed(data, "interactions")
            made = training.from_recommender(self, model, likes, items, valid)
        else:
            _refuse("a run", valid=valid, items=items)
            made = training.from_run(self, data, run, truth)
        examples = made.examples
        if trials is not None or minutes is not None:
            method = tuned(method, examples, budget, self.method_settings or ())
        with_and_without = model is None and made.features is not None
        sets = [examples, examples.without_features()] if with_and_without else [examples]
        self.predictors_ = [_fit_predictor(method.clone(), some) for some in sets]
        self.model_, self.features_, self.stands_for_ = made.model, made.features, made.stands_for
        self.depth_ = int(examples.lists.lengths.max())
        if isinstance(model, Recommender):
            self.depth_ = user_lists.depth_for(examples.aim)
        for line in self.predictors_[0].skill_lines():
            note(line)
        note(f"A forecast stands for {self.stands_for_}.")
        self.predictors_[0].warn_if_unskilled()
        return self

    def predict(
        self,
        data: Documents | Interactions | Run | Frame | None = None,
        *,
        run: Run | Frame | None = None,
        users: "IdsLike | None" = None,
        level: float = 0.9,
        below: float | None = None,
        worst: float | None = None,
    ) -> pl.DataFrame:
        """Return the columns query, measure, forecast, low and high. No grade is read.

        `data` and `users` are what the model's `rank` takes. For another system, give its run, as
        `data` or beside its documents as `run`. `low` to `high` holds the truth for a share
        `level` of lists. `below` adds `chance_below`, the chance of scoring under that value.
        `worst` keeps that share of the lists, most likely to fail first, and adds `signals`.
        """
        self.require_fitted()
        check_setting("level", level, Share)
        check_setting("below", below, Unit | None)
        check_setting("worst", worst, Unit | None)
        lists = Lists.concat(list(self._lists(data, run, users)))
        predictor = self.predictors_[0 if lists.feature_names else -1]
        predictor.warn_if_unskilled()
        return predictor.table(lists, level, below, worst)

    def predict_lists(
        self,
        model: Recommender,
        audience: Audience,
        rules: Rules,
        level: float,
        below: float | None,
    ) -> pl.DataFrame:
        """Forecast what `model.lists` gives, for the model inside or a variant of it."""
        blocks = user_lists.ranked(model, audience, self.depth_, rules)
        self.predictors_[-1].warn_if_unskilled()
        return self.predictors_[-1].table(Lists.concat([own for _, own in blocks]), level, below)

    def rank(self, *arguments: Any, **options: Any) -> Run:
        """Return the lists of the model inside, whose `rank` takes the same arguments."""
        if self.model_ is None:
            raise SettingError(
                "This model forecasts another system's runs, and cannot rank. Use it with forecast."
            )
        return self.model_.rank(*arguments, **options)

    @property
    def skill_(self) -> pl.DataFrame:
        """For each measure, how the forecasts fared on queries that they were not fitted on."""
        return self.predictors_[0].skill_table().drop(PREDICTORS)

    def summary(self) -> dict[str, Any]:
        first = self.predictors_[0]
        chosen = first.method.summary()["settings"]
        parts = super().summary() | {
            "method settings": {k: v for k, v in chosen.items() if k not in ("seed", "threads")},
            "a forecast stands for": self.stands_for_,
            "skill": self.skill_,
            "kendall of the scores alone": first.skill_table().select("measure", *PREDICTORS),
        }
        if self.predictors_[1:]:
            parts["skill without features"] = self.predictors_[1].skill_table().drop(PREDICTORS)
        return parts | ({"warning": first.caveat} if first.caveat else {})

    def clone(self, **changes: Any) -> Self:
        """A model that is `prefit` is a setting like any other, so the clone keeps it fitted."""
        return super().clone(**({"model": self.model} if self.prefit else {}) | changes)

    def __sklearn_clone__(self) -> Self:
        return self.clone()

    def use_threads(self, threads: int | None) -> Self:
        for predictor in vars(self).get("predictors_", []):
            predictor.method.use_threads(threads)
        return super().use_threads(threads)

    def verify(self) -> None:
        model, predictors = self.model_, self.predictors_
        usable = model is None or (isinstance(model, Ranker | Recommender) and model.is_fitted)
        require(usable, "the forecaster's model is missing")
        require(predictors and all(isinstance(p, Predictor) for p in predictors), "no forecaster")
        require(isinstance(self.features_, Features | None), "the features are not named")
        require(type(self.depth_) is int and self.depth_ > 0, "the lists have no length")

    def _method(self) -> Method:
        shared = {"seed": self.seed, "threads": self.threads}
        return method_named(self.method, self.preset, shared | (self.method_settings or {}))

    def _model_to_fit(self) -> Model | None:
        model = self.model
        if isinstance(model, Forecaster):
            model = model.model_ if self.prefit else model.model
        if model is None:
            return None
        if self.prefit:
            model.require_fitted()
            return model
        return model.clone() if self.threads is None else model.clone().use_threads(self.threads)

    def _lists(self, data: Any, run: Any, users: "IdsLike | None") -> Iterator[Lists]:
        model = self.model_
        if isinstance(model, Recommender):
            _refuse("a recommender", run=run)
            audience = model.audience(data, users)
            warn_of_cold(audience)
            yield from (lists for _, lists in user_lists.ranked(model, audience, self.depth_))
        elif isinstance(model, Ranker):
            _refuse("a ranker", run=run, users=users)
            documents = as_documents(_needed(data, "the documents of some queries"))
            yield queries.lists_of(self._arranged(documents), model.score(documents))
        else:
            _refuse("a run", users=users)
            data, run = (None, data) if run is None else (data, run)
            if isinstance(run, Documents):
                raise InputError("This forecaster needs the system's run too. Give it as run.")
            if data is not None and self.features_ is None:
                warn("Ignoring the documents: this forecaster was trained on scores alone.")
                data = None
            features = None if data is None else self._arranged(as_documents(data))
            yield runs.later_lists(as_run(_needed(run, "a run")), features, self.depth_)

    def _arranged(self, documents: Documents) -> Documents:
        return documents.with_features(self.features_ or documents.features)


def _fit_predictor(method: Method, examples: Examples) -> Predictor:
    return Predictor.of(method, examples, method.fit_checked(examples))


def _needed(data: Any, what: str) -> Any:
    if data is None:
        raise InputError(f"This forecaster needs {what}, and was given no data.")
    return data


def _refuse(situation: str, **arguments: Any) -> None:
    for name, value in arguments.items():
        if value is not None:
            raise SettingError(f"A forecaster for {situation} has no use for {name}. Leave it out.")
