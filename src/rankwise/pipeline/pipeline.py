"""The one shell around every model: candidates, rules, diversity, reasons and the forecast."""

from dataclasses import dataclass, replace
from typing import Any, Generic, Protocol, Self, TypeVar, cast, runtime_checkable

import numpy as np

from rankwise.core.errors import SettingError
from rankwise.core.stored import Stored, require
from rankwise.core.types import Array, Doubles, Frame, Positions
from rankwise.data.catalogue.items import Items
from rankwise.data.run import Run
from rankwise.model.base import Model
from rankwise.pipeline.added import AddedItems
from rankwise.pipeline.candidates import Candidates, CandidateStage, in_blocks
from rankwise.pipeline.exploring import explored
from rankwise.pipeline.request import ForecastOptions, Request
from rankwise.rules import Rules, ruled_lists

Stage = TypeVar("Stage", bound=CandidateStage, covariant=True)
AnyStage = TypeVar("AnyStage", bound=CandidateStage)


@runtime_checkable
class Reranker(Protocol):
    """Picks each list from its best candidates."""

    @property
    def scale(self) -> float | None:
        """What it divides all lists' scores by, if it has one scale for them."""

    def scaled_by(self, scale: float | None) -> "Reranker":
        """Return this re-ranker with another scale."""

    def depth(self, n: int) -> int:
        """Return how many candidates a list of n needs."""

    def apply(self, best: Run, candidates: Candidates, n: int, threads: int | None) -> Run:
        """Return the lists, with their pins first and the candidates' scores as `model_score`."""

    def extended(self, added: AddedItems) -> "Reranker":
        """Return this re-ranker for a longer catalogue."""


@runtime_checkable
class Diversity(Protocol):
    """A pipeline's diversity method, which may work in its re-ranker or in its scorer."""

    @property
    def method(self) -> str:
        """Its name."""

    @property
    def strength(self) -> float:
        """The pipeline's own strength."""

    @property
    def most(self) -> float:
        """The greatest strength that is worth offering beside that."""

    def adjusted(self, pipeline: "Pipeline[AnyStage]", strength: float) -> "Pipeline[AnyStage]":
        """Return the pipeline at another strength, with no training."""


class ListForecasts(Protocol):
    """The forecasts for those lists of a response that are not empty."""

    @property
    def rows(self) -> Positions:
        """The position of each such list in the response. The methods count through these."""

    @property
    def warnings(self) -> list[str]:
        """Whatever may keep the forecasts from holding."""

    def of_list(self, row: int) -> list[dict[str, Any]]:
        """Return one list's forecasts as plain values, with an entry for each measure."""

    def signals_of(self, row: int) -> dict[str, float | None]:
        """Return what `monitor` compares with training, for a log."""


class ListForecaster(Protocol):
    """Says how good lists are likely to be, once they are made."""

    def forecast(self, response: "Response", options: ForecastOptions) -> ListForecasts:
        """Forecast the very lists of the response."""


@dataclass(frozen=True, eq=False)
class Response:
    """A request's lists, and what they were made from.

    Attributes:
        run: A list for each query.
        candidates: What they were picked from.
        n: The length that was asked for.
        strength: The diversity strength, if it was not the pipeline's own.
        ruled: Whether any rule applied.
        rules: Those rules, where they are known.
        forecasts: Where the request asked for them.
        propensities: Where it explored, the chance of each entry that was drawn, or else NaN.
    """

    run: Run
    candidates: Candidates
    n: int
    strength: float | None = None
    ruled: bool = False
    rules: Rules | None = None
    forecasts: ListForecasts | None = None
    propensities: Doubles | None = None

    def take(self, rows: Array) -> "Response":
        """Return the lists at some rising positions, without their forecasts and propensities."""
        if len(rows) == len(self.run):
            return self
        run, candidates = self.run.take(rows), self.candidates.take(rows)
        return replace(self, run=run, candidates=candidates, forecasts=None, propensities=None)


@dataclass(frozen=True, eq=False)
class Pipeline(Stored, Generic[Stage], kind="pipeline"):
    """All of a fitted model. It never changes, so a wrapper or a server can hold it safely.

    Attributes:
        stage: Gives a request's candidates.
        n: The length of a list, unless a request asks for another. None is all the candidates.
        reranker: Picks the lists, where they are not simply the best candidates.
        diversity: Lets a request ask for another strength.
        forecaster: Lets a request ask for forecasts.

    >>> from rankwise import Popular
    >>> from rankwise.pipeline.event_columns import Event
    >>> from rankwise.pipeline.request import Visitor
    >>> pipeline = Popular().fit({"user": [1, 2, 2, 2], "item": list("aabc")}).pipeline_
    >>> request = Request(visitors=[Visitor(None, [Event("b")])], rules={"exclude": ["c"]})
    >>> pipeline.answer(request).run[0]
    ['a']
    """

    stage: Stage
    n: int | None = None
    reranker: Reranker | None = None
    diversity: Diversity | None = None
    forecaster: ListForecaster | None = None

    def answer(self, request: Request, threads: int | None = None) -> Response:
        """Return the request's lists, with their reasons and forecasts if it asks for those."""
        pipeline = self.with_items(request.items)
        if pipeline.n is None and request.strength is not None:
            pipeline = replace(pipeline, n=request.n)
        varied = pipeline.at_strength(request.strength)
        candidates, n, rules = varied.prepare(request, threads)
        runs: list[Run] = []
        chances = []
        for block in in_blocks(candidates):
            run = varied.lists(block, n, rules, threads)
            if request.explore is not None:
                own = request.explore.after(sum(map(len, runs)))
                run, chance = explored(run, block, rules or Rules.of(block.catalogue), n, own)
                chances.append(chance)
            runs.append(annotated(run, block, explain=request.explain))
        strength = None if varied is pipeline else request.strength
        response = Response(Run.concat(runs), candidates, n, strength, rules is not None, rules)
        if chances:
            response = replace(response, propensities=np.concatenate(chances))
        if request.forecast is None or self.forecaster is None:
            return response
        return replace(response, forecasts=self.forecaster.forecast(response, request.forecast))

    def prepare(
        self, request: Request, threads: int | None = None
    ) -> tuple[Candidates, int, Rules | None]:
        """Turn a request into the arguments of `lists`."""
        candidates = self.stage.candidates(request, threads)
        n = request.n or self.n or candidates.longest
        items = self.stage.items
        if not request.rules and (items is None or items.retired is None):
            return candidates, n, None
        for_users = self.stage.serves in ("users", "runs") and request.similar_to is None
        rules = Rules.of(candidates.catalogue, items, for_users=for_users, **request.rules)
        rules.review(n, candidates.queries, candidates.known)
        return candidates, n, rules if rules.any_given else None

    def lists(
        self, candidates: Candidates, n: int, rules: Rules | None = None, threads: int | None = None
    ) -> Run:
        """Return the lists for one block of queries."""
        reranker = self.reranker
        if reranker is None:
            return candidates.best(n) if rules is None else ruled_lists(candidates, rules, n)

        def rerank(best: Run) -> Run:
            return reranker.apply(best, candidates, n, threads)

        if rules is None:
            return rerank(candidates.best(reranker.depth(n)))
        return ruled_lists(candidates, rules, n, reranker.depth(n), rerank)

    def at_strength(self, strength: float | None) -> "Pipeline[Stage]":
        """Return this pipeline at another diversity strength, or itself for None or its own."""
        if strength is None:
            return self
        if self.diversity is None or self.stage.items is None:
            raise SettingError("A strength needs the items' tags or vectors: add --items.")
        if strength == self.diversity.strength:
            return self
        return self.diversity.adjusted(self, strength)

    def at_scale(self, scale: float | None) -> Self:
        """Return this pipeline with another scale for any re-ranker."""
        return replace(self, reranker=self.reranker and self.reranker.scaled_by(scale))

    def with_items(self, items: Items | Frame | None) -> Self:
        """Return a pipeline that knows these items. See `Recommender.with_items`."""
        return self if items is None else self.extended(self.stage.added(items))

    def extended(self, added: AddedItems) -> Self:
        """Return a pipeline for that catalogue. It needs no training."""
        reranker = None if self.reranker is None else self.reranker.extended(added)
        return replace(self, stage=self.stage.extended(added), reranker=reranker)

    def verify(self) -> None:
        require(hasattr(self.stage, "serves"), "a stage is missing")
        require(self.n is None or (type(self.n) is int and self.n > 0), "the lists have no length")
        require(self.reranker is None or isinstance(self.reranker, Reranker), "no such re-ranker")
        require(self.diversity is None or isinstance(self.diversity, Diversity), "no such method")
        require(self.forecaster is None, "a forecaster is out of place")


def pipeline_of(model: Model) -> Pipeline[Any]:
    """Return the pipeline behind any fitted model that `load` can give."""
    model.require_fitted()
    return cast("Pipeline[Any]", cast(Any, model).pipeline_)


def annotated(run: Run, candidates: Candidates, *, explain: bool) -> Run:
    """Return these queries' lists with any `chance`, and with `because` if that is wanted."""
    chance = candidates.chances(np.arange(len(run)), run) if run.chance is None else run.chance
    because = np.array(candidates.reasons(run), dtype=object) if explain else run.because
    return run if chance is None and not explain else replace(run, chance=chance, because=because)
