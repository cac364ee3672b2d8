"""A model that also says how good each of its lists is likely to be."""

import copy
from collections import Counter
from collections.abc import Sequence
from dataclasses import field, replace
from functools import cached_property
from typing import Annotated, Any, Literal, Self

import polars as pl

from rankwise.core.errors import InputError, SettingError, warn
from rankwise.core.limits import require_list_length
from rankwise.core.progress import note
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
from rankwise.data.search.features import Features
from rankwise.diversity import Diversified
from rankwise.diversity.ranker import DiversifiedRanker
from rankwise.forecast import requests, tables, training, user_training
from rankwise.forecast.bands import LengthBands
from rankwise.forecast.fitting import fit_predictors
from rankwise.forecast.forecasts import Forecasts
from rankwise.forecast.lists import FEWEST_QUERIES, RankedLists
from rankwise.forecast.methods import ForecastMethod, method_named
from rankwise.forecast.predictor import Predictor
from rankwise.forecast.reference import Reference
from rankwise.forecast.requests import (
    DescribedRun,
    ListRequest,
    RunsLike,
    UserLister,
    as_runs,
    needed,
    refuse,
)
from rankwise.forecast.short_lists import cut_short
from rankwise.forecast.sources import queries, runs
from rankwise.forecast.target import TargetMeasures, measure_texts
from rankwise.forecast.training_lists import Sampling
from rankwise.forecast.tuning import SearchLimits, tuned
from rankwise.forecast.user_predictors import UserPredictors
from rankwise.measures.conventions import convention_named
from rankwise.model.base import Model, learned
from rankwise.model.settings import Share, Within, check_setting
from rankwise.rankers.base import Ranker
from rankwise.sources.base import Recommender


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
        holdout, holdout_by: With no horizon, the share of likes that judges a list, and which.
        max_queries: The most queries or users to learn from. More are sampled.

    >>> from rankwise import RankSVM
    >>> from rankwise.synthetic.ratings import generate_documents
    >>> judged, later = (generate_documents(200, seed=seed)[0] for seed in (0, 1))
    >>> model = Forecaster(RankSVM(c=1), "ndcg@10", method="lightgbm").fit(judged)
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
    holdout_by: Literal["random", "time"] = "random"
    max_queries: Annotated[int, Within(FEWEST_QUERIES)] = 20_000

    model_: Ranker | Recommender | None = learned()
    predictors_: list[Predictor] = learned()  # the first reads the most; the others do with less
    target_: TargetMeasures | None = learned()  # None in a file from format 1
    short_lists_: LengthBands | None = learned()  # for a search model
    users_: UserPredictors | None = learned()  # for a recommender
    beside_: int = learned()
    references_: list[Reference] = learned()
    features_: Features | None = learned()
    depth_: int = learned()
    stands_for_: str = learned()

    def __post_init__(self) -> None:
        super().__post_init__()
        if not isinstance(self.model, Ranker | Recommender | Forecaster | None):
            raise SettingError(f"model must be a ranker or a recommender, not {self.model!r}.")
        if isinstance(self.model, DiversifiedRanker):
            raise SettingError(
                "A search model's diverse lists cannot be forecast. Use the plain one."
            )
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
            run, truth: Another system's lists, and what is relevant.
            beside: Other systems' runs for the same queries. How far they agree is a signal.
            route_to: A costlier system's run. The forecast is then of its gain over these lists.
            trials, minutes: Tune the method on the training queries, within these limits.
            journal: A file that lets that search resume.
            previous: The last recommender, or its forecaster. Only the fit on all the data starts
                from it, since it has seen the likes that the copies are judged on.
        """
        method, model = self._method(), self._model_to_fit()
        method.require_usable()
        limits, others = SearchLimits(trials, minutes, journal), as_runs(beside)
        costly = None if route_to is None else as_run(route_to)
        texts = measure_texts(self.measures)
        target = TargetMeasures(texts, self.convention, 1.0, gain=costly is not None)
        sampling = Sampling(
            self.prefit, self.folds, self.holdout, self.holdout_by, self.max_queries, self.seed
        )
        if isinstance(model, Ranker):
            refuse("a ranker", previous=previous, items=items, run=run, truth=truth)
            data = needed(data, "graded documents")
            made = training.from_ranker(model, data, valid, target, sampling, others, costly)
        elif isinstance(model, Recommender):
            spends = isinstance(model, Diversified) and not self.prefit
            refuse("a recommender", valid=None if spends else valid, run=run, truth=truth)
            refuse("a model that is already fitted", previous=previous if self.prefit else None)
            last = previous.model_ if isinstance(previous, Forecaster) else previous
            options = {"items": items, "previous": last} | (
                {} if valid is None else {"valid": valid}
            )
            made = user_training.from_recommender(
                model, needed(data, "interactions"), options, target, sampling, others, costly
            )
        else:
            refuse("a run", previous=previous, valid=valid, items=items)
            made = training.from_run(data, run, truth, target, sampling, others, costly)
        examples = made.examples
        if trials is not None or minutes is not None:
            method = tuned(method, examples, limits, self.method_settings or ())
        self.predictors_, self.short_lists_ = fit_predictors(
            method,
            made,
            features_optional=model is None,
            may_be_cut=isinstance(model, Ranker) and costly is None,
        )
        self.model_, self.features_, self.references_ = model, made.features, made.references
        self.target_, self.beside_ = examples.measures, len(others)
        self.stands_for_ = made.stands_for
        if costly is not None:
            self.stands_for_ = f"what the run routed to gains over {made.stands_for}"
        self.users_ = made.users
        self.depth_ = made.users.depth if made.users else int(examples.lists.lengths.max())
        vars(self).pop("_lister", None)
        for line in tables.skill_lines(self.predictors_[0], made.checked_on):
            note(line)
        if made.users and made.users.returns and made.users.returns.skill:
            note(tables.return_line(made.users.returns.skill))
        note(f"A forecast stands for {self.stands_for_}.")
        _warn_if_unskilled(self.predictors_[0])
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
        level: float = 0.9,
        below: float | None = None,
        worst: float | None = None,
        **rules: Any,
    ) -> pl.DataFrame:
        """Forecast each list. No grade is read.

        Args:
            data, users: What the model's `rank` takes. For another system, `data` is its run.
            run: Another system's run, where `data` holds its documents.
            beside: The same systems' runs as in `fit`, for these queries.
            n: Forecast the model's lists of this length.
            strength: Forecast a recommender's lists at this diversity strength.
            rules: Those of a recommender's `rank`, such as `exclude`.
            level: The share of lists whose truth lies from `low` to `high`.
            below: Adds `chance_below`, the chance of scoring under this.
            worst: Keeps this share of the lists, most likely to fail first, and adds `signals`.

        Returns:
            The columns query, measure, forecast, low and high. A horizon adds chance_of_return.
        """
        self.require_fitted()
        lowest = -1 if self.predictors_[0].gain else 0
        check_setting("level", level, Share)
        check_setting("below", below, Annotated[float, Within(lowest, 1)] | None)
        check_setting("worst", worst, Annotated[float, Within(0, 1)] | None)
        n = None if n is None else require_list_length(n)
        rules = {
            name: rule for name, rule in rules.items() if rule is not None and rule is not False
        }
        request = ListRequest(data, run, users, as_runs(beside), n, strength, rules)
        ranked, lists, cold = self.lists_for(request)
        predictor = self.predictor_for(lists)
        if self.users_ is not None:
            forecasts = self.users_.forecasts(
                predictor, lists, cold, strength, bool(rules), level, below
            )
        else:
            forecasts = self._cut_short(predictor.forecasts(lists, level, below), n, level, below)
        _warn_if_unskilled(predictor)
        for remark, count in Counter(filter(None, forecasts.remarks or [])).items():
            warn(f"For {count:,} of {len(lists):,} lists: {remark}")
        return tables.forecast_table(ranked.queries.values, forecasts, predictor, worst)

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
        if self.users_ is None:
            raise SettingError("This forecaster is not for a recommender.")
        lists, usual = self._lister.describe(run, histories), self.predictors_[-1]
        return self.users_.forecasts(usual, lists, histories.cold, strength, ruled, level, below)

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
        lists = queries.lists_of(
            documents.with_features(self.features_ or documents.features), score
        )
        return self._cut_short(
            self.predictor_for(lists).forecasts(lists, level, below), n, level, below
        )

    def predict_run(self, run: Run, *, level: float = 0.9, below: float | None = None) -> Forecasts:
        """Forecast another system's lists from their scores, on arrays alone.

        Args:
            run: Its lists. None is empty.
            level, below: As for `predict`.
        """
        lists = runs.lists_of(run.top(self.depth_), None)
        return self.predictor_for(lists).forecasts(lists, level, below)

    def lists_for(self, request: ListRequest) -> DescribedRun:
        """Return the lists that `predict` forecasts for a request, with their signals."""
        if request.beside and len(request.beside) != self.beside_:
            raise SettingError(
                f"This forecaster was trained with {self.beside_} run(s) beside, and is given "
                f"{len(request.beside)}. Give the same systems' runs as in training, or none."
            )
        if self.beside_ and not request.beside:
            warn("No run is given beside, so these forecasts are weaker than training's. See info.")
        if isinstance(self.model_, Recommender):
            return self._lister.lists(request)
        if isinstance(self.model_, Ranker):
            return requests.of_ranker(self.model_, self.features_ or self.model_.features_, request)
        return requests.of_run(self.features_, self.depth_, request)

    def predictor_for(self, lists: RankedLists) -> Predictor:
        """Return the predictor that makes the most of what these lists come with."""
        for predictor in self.predictors_:
            if predictor.can_read(lists):
                return predictor
        raise InputError("These lists lack signals that the forecaster was trained on.")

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

    @property
    def caveat(self) -> str:
        """The warning for forecasts that have no skill with no run beside, or ""."""
        return tables.caveat_of(self.predictors_[-1])

    def summary(self) -> dict[str, Any]:
        first = self.predictors_[0]
        chosen = first.method.summary()["settings"]
        parts = super().summary() | {
            "method settings": {k: v for k, v in chosen.items() if k not in ("seed", "threads")},
            "a forecast stands for": self.stands_for_,
            "skill": self.skill_,
            "kendall of the scores alone": tables.signals_table(first),
        }
        parts |= tables.further_tables(self.predictors_)
        if self.users_ and self.users_.returns and self.users_.returns.skill:
            parts["chance of return"] = self.users_.returns.skill
        return parts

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
        require(isinstance(self.target_, TargetMeasures | None), "the measures are missing")
        require(all(isinstance(part, Reference) for part in self.references_), "no reference")
        require(isinstance(self.short_lists_, LengthBands | None), "the short lists are wrong")
        on_users = isinstance(self.users_, UserPredictors)
        require(on_users == isinstance(model, Recommender), "the forecaster is for another model")

    def _method(self) -> ForecastMethod:
        shared = {"seed": self.seed, "threads": self.threads}
        return method_named(self.method, self.preset, shared | (self.method_settings or {}))

    def _model_to_fit(self) -> Ranker | Recommender | None:
        model = self.model
        if isinstance(model, Forecaster):
            model = model.model_ if self.prefit else model.model
        if not isinstance(model, Ranker | Recommender):
            return None
        if self.prefit:
            model.require_fitted()
            return copy.copy(model) if isinstance(model, Recommender) else model
        return model.clone() if self.threads is None else model.clone().use_threads(self.threads)

    def _cut_short(
        self, whole: Forecasts, n: int | None, level: float, below: float | None
    ) -> Forecasts:
        if n is None:
            return whole
        if self.short_lists_ is not None and self.target_ is not None:
            return cut_short(whole, self.short_lists_, self.target_, n, level, below)
        remark = f"The forecast is for the whole list, and not for its first {n} alone."
        return replace(whole, remarks=[remark * int(length > n) for length in whole.lists.lengths])

    @cached_property
    def _lister(self) -> UserLister:
        assert isinstance(self.model_, Recommender)
        return UserLister(self.model_, self.depth_, plain_scores=self.target_ is None)


def _warn_if_unskilled(predictor: Predictor) -> None:
    caveat = tables.caveat_of(predictor)
    if caveat:
        warn(caveat)
