"""A model that also says how good each of its lists is likely to be."""

import copy
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import field, replace
from functools import cached_property
from typing import Annotated, Any, Literal, Self, TypeAlias, cast

import polars as pl

from rankwise.core.errors import SettingError, warn
from rankwise.core.progress import note
from rankwise.core.sharing import sharing_work
from rankwise.core.stored import require
from rankwise.core.types import Doubles, Frame, PathLike
from rankwise.data.catalogue.items import Items
from rankwise.data.coerce import as_run
from rankwise.data.ids import IdsLike
from rankwise.data.judgments import Judgments
from rankwise.data.log.histories import Histories
from rankwise.data.log.interactions import Interactions
from rankwise.data.run import Run
from rankwise.data.search.documents import Documents
from rankwise.diversity.adjusting import adjustable
from rankwise.forecast import tables
from rankwise.forecast.forecasts import Forecasts
from rankwise.forecast.lists import FEWEST_QUERIES
from rankwise.forecast.methods import ForecastMethod, method_named
from rankwise.forecast.methods.tuning import SearchLimits, tuned
from rankwise.forecast.predictors.predictor import Predictor
from rankwise.forecast.queries.subject import QuerySubject
from rankwise.forecast.queries.training import RankerLists, RunLists, TextLists
from rankwise.forecast.signals.reference import Reference
from rankwise.forecast.stage import Described, ForecastStage, Subject
from rankwise.forecast.target import TargetMeasures, measure_texts
from rankwise.forecast.training import Given, ListSource
from rankwise.forecast.users.training import UserLists
from rankwise.measures.conventions import convention_named
from rankwise.model.base import Model, learned
from rankwise.model.settings import Share, Within, check_setting
from rankwise.pipeline.candidates import Serves
from rankwise.pipeline.pipeline import Pipeline, Response, pipeline_of
from rankwise.pipeline.request import ForecastOptions, Request
from rankwise.pipeline.users import UserCandidates
from rankwise.rankers.base import Ranker
from rankwise.rankers.calibration import Calibration
from rankwise.sources.base import Recommender
from rankwise.text import TextSearch

RankingModel: TypeAlias = Ranker | Recommender | TextSearch
RunsLike: TypeAlias = Sequence[Run | Frame] | Run | Frame | None

_SOURCES: dict[Serves, Callable[[Any, Given], ListSource]] = {
    "users": UserLists,
    "documents": RankerLists,
    "runs": RunLists,
    "queries": TextLists,
}


class Forecaster(Model, kind="forecaster"):
    """Trains a ranker or recommender, and forecasts the measures of its lists without any grades.

    With `prefit` the model stays as it is, and with no model it forecasts another system's runs.

    Attributes:
        model: A ranker, a recommender, or None.
        measures: The measures of accuracy to forecast.
        prefit: Whether `model` is fitted already.
        method: `blend`, one of the thesis's nine, or a baseline such as `nqc`.
        method_settings: The method's own settings, by name.
        preset: `thesis` trains the networks as the thesis did: plain SGD on batches of 10.
        convention: Whose definition of the measures is forecast.
        folds: How many copies of the model make the training lists: with a horizon, one for each
            window. By default it follows the size of the data.
        holdout: With no horizon, the share of likes that judges a list.
        max_queries: The most queries or users to learn from. More are sampled.

    >>> from rankwise import RankSVM
    >>> from rankwise.synthetic.documents import generate_documents
    >>> judged, later = (generate_documents(200, seed=seed)[0] for seed in (0, 1))
    >>> model = Forecaster(RankSVM(c=1), "ndcg@10", method="nqc").fit(judged)
    >>> model.predict(later).columns
    ['query', 'measure', 'forecast', 'low', 'high']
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
    max_queries: Annotated[int, Within(FEWEST_QUERIES)] = 20_000

    model_: RankingModel | None = learned()
    predictors_: list[Predictor] = learned()  # the first reads the most; the others do with less
    target_: TargetMeasures = learned()
    subject_: Subject = learned()
    beside_: int = learned()
    references_: list[Reference] = learned()
    stands_for_: str = learned()

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.model, RankingModel | Forecaster | None):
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
        beside: RunsLike = None,
        route_to: Run | Frame | None = None,
        trials: int | None = None,
        minutes: float | None = None,
        journal: PathLike | None = None,
        previous: "Recommender | Forecaster | None" = None,
    ) -> Self:
        """Learn from a model's training data, or from another system's run and its truth.

        Args:
            data: What the model trains on. For a run, its documents or its judgments.
            valid, items: Passed on to the model's `fit`.
            run: Another system's lists.
            truth: What is relevant to the run's queries. For a ranker's, it includes what
                retrieval missed, so that the forecast is of the score that `evaluate` would give.
            beside: Other systems' runs for the same queries. How far they agree is a signal.
            route_to: A costlier system's run. The forecast is then of its gain over these lists.
            trials, minutes: Tune the method on the training queries, within these limits.
            journal: A file that lets that search resume.
            previous: The last recommender, or its forecaster. Only the fit on all the data starts
                from it, since it has seen the likes that the copies are judged on.
        """
        method, model = self._method(), self._model_to_fit()
        method.require_usable()
        self.forget_training()
        limits, fixed = SearchLimits(trials, minutes, journal), self.method_settings or ()
        costly = None if route_to is None else as_run(route_to)
        texts = measure_texts(self.measures)
        target = TargetMeasures(texts, self.convention, 1.0, gain=costly is not None)
        last = previous.model_ if isinstance(previous, Forecaster) else previous
        arguments = data, valid, items, run, truth, last, as_runs(beside), costly
        settings = target, self.prefit, self.folds, self.holdout, self.max_queries, self.seed
        with sharing_work():
            source = _SOURCES[self.serves](model, Given(*arguments, *settings))
            self.predictors_, self.subject_, self.references_ = source.learn(
                lambda examples: tuned(method, examples, limits, fixed)
            )
        self.model_, self.target_, self.beside_ = model, source.measures, len(source.given.beside)
        self._copies = source.copies
        gain = "" if costly is None else "what the run routed to gains over "
        self.stands_for_ = gain + source.stands_for
        vars(self).pop("pipeline_", None)
        note(f"A forecast stands for {self.stands_for_}.")
        if self.predictors_[0].caveat:
            warn(self.predictors_[0].caveat)
        return self

    def predict(
        self,
        data: Documents | Interactions | Run | Frame | None = None,
        *,
        run: Run | Frame | None = None,
        users: "IdsLike | None" = None,
        beside: RunsLike = None,
        n: int | None = None,
        strength: float | None = None,
        items: Items | Frame | None = None,
        level: float = 0.9,
        below: float | None = None,
        worst: float | None = None,
        floor: float | None = None,
        **rules: Any,
    ) -> pl.DataFrame:
        """Forecast each list. No grade is read.

        Args:
            data, users: What the model's `rank` takes. For another system, `data` is its run.
            run: Another system's run, where `data` holds its documents.
            beside: The same systems' runs as in `fit`, for these queries.
            n: Forecast the model's lists of this length.
            strength: Forecast the lists at this diversity strength.
            items: As for the model's `rank`.
            rules: Those of the model's `rank`, such as `exclude`.
            level: The share of lists whose truth lies from `low` to `high`.
            below: Adds `chance_below`, the chance of scoring under this.
            worst: Keeps this share of the lists, most likely to fail first, and adds `signals`.
            floor: Adds `held_back`. With chance `level`, the other lists score this on average.

        Returns:
            The columns query, measure, forecast, low and high. A horizon adds chance_of_return,
            and input that is unlike training's adds unfamiliar.
        """
        self.require_fitted()
        lowest = -1 if self.predictors_[0].gain else 0
        check_setting("level", level, Share)
        check_setting("below", below, Annotated[float, Within(lowest, 1)] | None)
        check_setting("worst", worst, Annotated[float, Within(0, 1)] | None)
        check_setting("floor", floor, Annotated[float, Within(lowest, 1)] | None)
        options = ForecastOptions(level, below, as_runs(beside), floor)
        request = Request(data, n, users, run=run, rules=rules, items=items, strength=strength)
        response = self._answer(request, options.beside)
        forecasts = self.forecasting.forecast(response, options)
        if forecasts.caveat:
            warn(forecasts.caveat)
        for remark, count in Counter(filter(None, forecasts.remarks or [])).items():
            warn(f"For {count:,} of {len(forecasts.rows):,} lists: {remark}")
        queries = response.run.queries.decode(forecasts.rows)
        predictor = self.forecasting.predictor_for(forecasts.lists)
        if floor is not None:
            tables.say_thresholds(predictor, floor, level)
        return tables.forecast_table(queries, forecasts, predictor, worst)

    def thresholds(self, floor: float, *, level: float = 0.9) -> pl.DataFrame:
        """Return the least forecast at which to answer, for the answered lists to meet a floor.

        Args:
            floor: The least mean score of the usual lists that are answered.
            level: The chance of that, over as many new lists as the skill was measured on.

        Returns:
            The columns measure, threshold, held_back (a share) and mean (of the others).
        """
        check_setting("floor", floor, float)
        check_setting("level", level, Share)
        return tables.threshold_table(self.predictors_[0], floor, level)

    def predict_ranked(
        self,
        run: Run,
        histories: Histories,
        *,
        strength: float | None = None,
        ruled: bool = False,
        level: float = 0.9,
        below: float | None = None,
    ) -> Forecasts:
        """Forecast lists that a recommender has ranked, on arrays alone.

        Args:
            run: The lists as they are sent, of any length. None is empty.
            histories: Their users, as the model was given them.
            strength: The diversity strength, if it was not the model's own.
            ruled: Whether any rule applied.
            level, below: As for `predict`.
        """
        candidates = UserCandidates(self._stage_for("users"), histories)
        response = Response(run, candidates, int(run.lengths.max(initial=1)), strength, ruled)
        return self.forecasting.forecast(response, ForecastOptions(level, below))

    def predict_scored(
        self,
        documents: Documents,
        score: Doubles,
        n: int | None = None,
        *,
        level: float = 0.9,
        below: float | None = None,
    ) -> Forecasts:
        """Forecast a search model's lists from scores that it has given, on arrays alone.

        Args:
            documents: The queries' documents.
            score: The model's score for each of their rows.
            n: How many of each list are sent. All, by default.
            level, below: As for `predict`.
        """
        candidates = self._stage_for("documents").scored(documents, score)
        n = n or self.pipeline_.n or candidates.longest
        response = Response(self.pipeline_.lists(candidates, n), candidates, n)
        return self.forecasting.forecast(response, ForecastOptions(level, below))

    def predict_run(self, run: Run, *, level: float = 0.9, below: float | None = None) -> Forecasts:
        """Forecast another system's lists from their scores, on arrays alone.

        Args:
            run: Its lists. None is empty.
            level, below: As for `predict`.
        """
        self._stage_for("runs")
        response = self.pipeline_.answer(Request(run))
        return self.forecasting.forecast(response, ForecastOptions(level, below))

    def described(self, request: Request, beside: Sequence[Run] = ()) -> Described:
        """Return the lists that `predict` forecasts for a request, with their signals."""
        return self.forecasting.described(self._answer(request, beside), beside)

    @property
    def serves(self) -> Serves:
        """What its requests bring, which follows from its model."""
        return "runs" if self.model is None else cast(RankingModel, self.model).serves

    @cached_property
    def pipeline_(self) -> Pipeline[Any]:
        """The model's pipeline, which now also takes a strength and gives forecasts."""
        if self.model_ is None:
            plain = adjustable(cast(QuerySubject, self.subject_).pipeline_for_runs())
        else:
            plain = adjustable(pipeline_of(self.model_))
        stage = ForecastStage(plain, self.subject_, self.predictors_, self.beside_)
        return replace(plain, forecaster=stage)

    @property
    def forecasting(self) -> ForecastStage:
        """The last stage of `pipeline_`."""
        return cast(ForecastStage, self.pipeline_.forecaster)

    def rank(self, *arguments: Any, **options: Any) -> Run:
        """Return the lists of the model inside, whose `rank` takes the same arguments."""
        if self.model_ is None:
            raise SettingError(
                "This model forecasts another system's runs, and cannot rank. Use it with forecast."
            )
        return self.model_.rank(*arguments, **options)

    @property
    def skill_(self) -> pl.DataFrame:
        """For each measure, how the forecasts and the best simple signal fared when held out."""
        return tables.skill_table(self.predictors_[0])

    @property
    def routing_(self) -> pl.DataFrame:
        """After `fit(route_to=…)`: routing by forecast, beside random routing and the oracle's."""
        if not self.predictors_[0].gain:
            raise SettingError("This forecaster does not route. Fit it with route_to.")
        return tables.routing_table(self.predictors_[0])

    def summary(self) -> dict[str, Any]:
        parts = super().summary() | {
            "method settings": self.predictors_[0].method.own_settings,
            "a forecast stands for": self.stands_for_,
            **tables.summary_tables(self.predictors_),
        }
        returns = self.subject_.return_skill
        return parts | {"chance of return": returns} if returns else parts

    def clone(self, **changes: Any) -> Self:
        """A model that is `prefit` is a setting like any other, so the clone keeps it fitted."""
        return super().clone(**({"model": self.model} if self.prefit else {}) | changes)

    def __sklearn_clone__(self) -> Self:
        return self.clone()

    def __getstate__(self) -> dict[str, Any]:
        """A copy may be given other predictors, so it makes its own pipeline."""
        return {name: part for name, part in vars(self).items() if name != "pipeline_"}

    def take_copies(self) -> Sequence[Ranker]:
        """Give up the search rankers that the last fit trained on its folds, for a report card."""
        return cast("Sequence[Ranker]", vars(self).pop("_copies", ()))

    def calibrate(self, calibration: Calibration) -> None:
        """Give a search model's lists their chances."""
        cast(Any, self.model_).calibrate(calibration)
        vars(self).pop("pipeline_", None)

    def use_threads(self, threads: int | None) -> Self:
        for predictor in vars(self).get("predictors_", []):
            predictor.method.use_threads(threads)
        return super().use_threads(threads)

    def verify(self) -> None:
        require(self.model_ is None or self.model_.is_fitted, "the forecaster's model is missing")
        require(self.predictors_, "no forecaster")
        require(self.serves in self.subject_.suits, "the forecaster is for another model")

    def _method(self) -> ForecastMethod:
        shared = {"seed": self.seed, "threads": self.threads}
        return method_named(self.method, self.preset, shared | (self.method_settings or {}))

    def _model_to_fit(self) -> RankingModel | None:
        model = cast("RankingModel | Forecaster | None", self.model)
        if isinstance(model, Forecaster):
            model = model.model_ if self.prefit else model._model_to_fit()
        if model is None:
            return None
        if self.prefit:
            model.require_fitted()
            return copy.copy(model)
        return model.clone() if self.threads is None else model.clone().use_threads(self.threads)

    def _answer(self, request: Request, beside: Sequence[Run]) -> Response:
        if self.beside_ and not beside:
            warn("No run is given beside, so these forecasts are weaker than training's. See info.")
        asked = replace(request, n=request.n or self.subject_.depth)
        return self.pipeline_.answer(asked, self.threads)

    def _stage_for(self, serves: Serves) -> Any:
        if self.serves != serves:
            raise SettingError(f"This forecaster is for {self.serves}, not for {serves}.")
        return self.pipeline_.stage


def as_runs(given: RunsLike) -> list[Run]:
    """Take one run, several, or none."""
    if given is None:
        return []
    return [as_run(run) for run in (given if isinstance(given, list | tuple) else [given])]
