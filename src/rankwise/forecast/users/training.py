"""A recommender's training lists, which are judged on likes that its copies never saw."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from rankwise.core.errors import InputError, SettingError, collected_warnings
from rankwise.core.progress import muted, track
from rankwise.core.types import Array, Doubles, Mask
from rankwise.data.coerce import as_new_events
from rankwise.data.judgments import Judgments
from rankwise.data.log.histories import Histories
from rankwise.data.splits import sample_rows
from rankwise.diversity.adjusting import adjustable
from rankwise.diversity.scores import run_scale
from rankwise.forecast.lists import FEWEST_QUERIES, JudgedLists, RankedLists, require_enough
from rankwise.forecast.methods.kernel_ridge import SmallRidge
from rankwise.forecast.predictors.bands import LengthBands, bands_below
from rankwise.forecast.signals.reference import Reference
from rankwise.forecast.training import Given, ListFold, ListSource, responses
from rankwise.forecast.users.future_likes import share_to_hide
from rankwise.forecast.users.later import judged_by_later
from rankwise.forecast.users.returns import ReturnModel, Returns
from rankwise.forecast.users.subject import UserSubject, with_strength_signal
from rankwise.pipeline.pipeline import Pipeline
from rankwise.pipeline.users import USUAL_LENGTH, UserCandidates, UserStage
from rankwise.sources.base import Recommender
from rankwise.tasks import TrainingFold, TrainingSet
from rankwise.tasks.previous import read_like
from rankwise.tasks.random import ShareOfSomeUsers

NEW_USER = "being a new user"

_WINDOWS = 4
_FEWEST_WINDOWS = 2
_ENOUGH_LISTS = 3_000
_MOST_DRAWS = 3
# On a few hundred users of MovieLens and of an anime log, hiding everyone's likes at once left the
# forecasts 4–13% low. Hiding a few users' at a time left them 0–5% low.
_MOST_PARTS = 4
_FEWEST_IN_A_PART = 10
_SHORT_LISTS = 1500  # for each band of lengths
_WHOLE_LISTS = 4000  # at other strengths
_USERS_FOR_A_SCALE = 1000
_BATCHES = 24  # of users who share a length and a strength, in each band over all the folds

_USERS_IN_A_MIX = 2000
_FEW_EVENTS = 0.02  # of the log. New events that are few beside it favour busy users the most


class UserLists(ListSource):
    """Lists from copies that were trained on the task's folds, or from a `prefit` model itself."""

    counted = "users"

    def __init__(self, model: Recommender, given: Given) -> None:
        _require_possible(given)
        data = given.needed("interactions")
        if not given.prefit:
            options = given.options_for(model.fit, "a recommender", "valid", "items", "previous")
            earlier = None if given.previous is None else model.taken_from(given.previous).reading
            log = read_like(data, earlier)
            require_enough(len(log.users), "users")
            model.fit(log, **options)
        self.model, self.given, self.measures = model, given, given.measures
        self.stage, self.is_timed = model.pipeline_.stage, model.task_.is_timed
        self.span = self.stage.task.span(self.stage.histories.timeline)
        depth = max(model.pipeline_.n or USUAL_LENGTH, self.measures.deepest_cutoff)
        self.subject = UserSubject(depth, None, _strengths_of(model.pipeline_), None)
        self.stands_for = f"the score of a list of {depth} against {self._truth_in_words()}"
        at_any_strength = [range(depth, depth + 1)] if self.subject.strengths else []
        bands = [] if self.measures.gain else [*bands_below(depth), *at_any_strength]
        self._varied: dict[range, list[JudgedLists]] = {band: [] for band in bands}
        self._returns: list[Returns] = []
        self.folds = self._folds()

    def completed(
        self, examples: JudgedLists, checked: JudgedLists, forecast: Doubles
    ) -> UserSubject:
        varied = {band.start: JudgedLists.concat(part) for band, part in self._varied.items()}
        bands = LengthBands.fit(SmallRidge(seed=self.given.seed), varied) if varied else None
        returns = ReturnModel.fit(self._returns) if self._returns else None
        return replace(self.subject, bands=bands, returns=returns)

    def references(self, examples: JudgedLists) -> list[Reference]:
        """Add the model's own lists for each of the `_mixes` of users."""
        pipeline, threads, references = self.model.pipeline_, self.model.threads, []
        describe = self.subject.describer(pipeline)
        for users, is_new in _mixes(self.stage.histories, self.span, self.given.seed):
            candidates = UserCandidates(self.stage, users, threads)
            blocks = responses(pipeline, candidates, self.subject.depth, threads)
            parts = [describe(block, ()).with_more({NEW_USER: is_new[at]}) for at, block in blocks]
            lists = RankedLists.concat(parts)
            references += [Reference.of(lists)] if len(lists) else []
        return references + super().references(examples)

    def _folds(self) -> Iterator[ListFold]:
        """While a fold's model is at hand, also judge its other lists, and note who came back."""
        given, rng = self.given, np.random.default_rng(self.given.seed)
        for fold in self._of_later_events() if given.prefit else self._of_copies():
            yield fold
            for band, lists in self._varied.items():
                lists += self._varied_lists(fold, band, rng)
            if self.span is not None:
                known, came = fold.pipeline.stage.histories, fold.truth.queries
                self._returns.append(Returns.of(known, came, self.span, given.most, given.seed))

    def _of_later_events(self) -> Iterator[ListFold]:
        given, later = self.given, as_new_events(self.given.data, self.stage.reading)
        parts = judged_by_later(self.stage, later, given.holdout, given.most, given.seed)
        total = sum(len(asked) for asked, _ in parts)
        require_enough(total, "users with likes that the model has not seen")
        for asked, truth in parts:
            group = later.users.find(asked.users)
            yield self._fold(self.model.pipeline_, asked, truth, group, len(asked) / total)

    def _of_copies(self) -> Iterator[ListFold]:
        training = self.stage.training_set(self.given.seed, self.model.threads)
        if self.is_timed:
            count, most = self.given.folds or _WINDOWS, self.given.most // _FEWEST_WINDOWS
            folds = self._windows(training, count, most)
        else:
            (folds, count), most = self._draws(training), self.given.most
        for number, fold in enumerate(track(folds, "Ranking with likes held out", count)):
            # The latest copy is the card's too, so it chooses its own trend.
            kept = self.stage.trend_half_life if number else None
            with muted(), collected_warnings():
                known = replace(fold.known, trend_half_life=kept)
                copy = self.model.with_chosen_settings().fit_on(known)
            rows = sample_rows(np.arange(len(fold)), most, self.given.seed)
            asked, whole_rows = fold.asked.take(rows), fold.whole_rows[rows]
            pipeline = self._rescaled(copy.pipeline_, asked, whole_rows)
            yield self._fold(pipeline, asked, fold.truth, whole_rows, 1 / count)

    def _rescaled(self, copy: Pipeline[Any], asked: Histories, whole_rows: Array) -> Pipeline[Any]:
        """Users with likes held out have smaller scores, which one scale would diversify more."""
        if copy.reranker is None or copy.reranker.scale is None or (n := copy.n) is None:
            return copy
        some = sample_rows(np.arange(len(asked)), _USERS_FOR_A_SCALE, self.given.seed)
        own = copy.stage.top(asked.take(some), n, self.model.threads)
        served = self.stage.top(self.stage.histories.take(whole_rows[some]), n, self.model.threads)
        ratio = (run_scale(own, n) or 1) / (run_scale(served, n) or 1)
        return copy.at_scale(copy.reranker.scale * ratio)

    def _windows(self, training: TrainingSet, count: int, most: int) -> Iterator[TrainingFold]:
        """The log's last windows stop once enough users are judged, or one has too few."""
        judged = 0
        for fold in training.folds(len(training.histories), count):
            if len(fold) < FEWEST_QUERIES:
                break
            yield fold
            judged += min(len(fold), most)
            if judged >= self.given.most and self.given.folds is None:
                break
        if not judged:
            raise InputError(
                f"Too few known users came back in the log's last {training.task.horizon}: a "
                f"forecaster needs {FEWEST_QUERIES}. Give a longer log, or another horizon."
            )

    def _draws(self, training: TrainingSet) -> tuple[Iterator[TrainingFold], int]:
        """Hide a random share of the likes.

        Where users are few, a copy that lacked all of those would be clearly worse than the model.
        So each lacks only some users', and the likes are drawn several times.
        """
        given, users = self.given, len(self.stage.histories)
        scarcity = math.ceil(_ENOUGH_LISTS / users)
        parts = max(min(scarcity, _MOST_PARTS, users // _FEWEST_IN_A_PART), 1)
        count = given.folds or parts * min(scarcity, _MOST_DRAWS)
        task = ShareOfSomeUsers(share=share_to_hide(given.holdout), parts=min(parts, count))
        return task.folds(training, given.most, count), count

    def _fold(
        self, plain: Pipeline[Any], asked: Histories, truth: Judgments, group: Array, share: float
    ) -> ListFold:
        pipeline, threads = adjustable(plain), self.model.threads
        users = UserCandidates(pipeline.stage, asked, threads)
        is_random = not (self.is_timed or self.given.prefit)
        return ListFold(pipeline, users, truth, self.subject, group, share, is_random, threads)

    def _varied_lists(
        self, fold: ListFold, band: range, rng: np.random.Generator
    ) -> Iterator[JudgedLists]:
        """Judge lists of a band of lengths, a third at the usual strength and a sixth at 0."""
        wanted = _SHORT_LISTS if band.start < self.subject.depth else _WHOLE_LISTS
        users = rng.permutation(len(fold.group))[: math.ceil(wanted * fold.share)]
        batches = np.array_split(users, min(math.ceil(_BATCHES * fold.share), len(users)))
        for batch, rows in enumerate(batches):
            n, strength = int(rng.integers(band.start, band.stop)), None
            if self.subject.strengths:
                own, most = self.subject.strengths
                drawn = most * rng.random() ** 2
                strength = (own, drawn, 0.0, drawn, own, drawn)[batch % 6]
            judged = fold.judged(self.measures, rows=np.sort(rows), n=n, strength=strength)
            yield replace(judged, lists=with_strength_signal(judged.lists, strength or 0.0))

    def _truth_in_words(self) -> str:
        task = self.stage.task
        likes = "likes" if task.repeats else "likes of items that are new to them"
        if self.stage.reading.hide is not None:
            likes = "likes of items that --hide does not keep out"
        if self.span is not None:
            return f"the user's {likes} in {task.about}, if they come back"
        if task.is_timed:
            return "the user's next like, if they come back"
        hidden = f"a random {self.given.holdout * 100:.3g}% of"
        held = f"a hold-out of {hidden} all likes, of which the training data is the rest"
        if self.given.prefit:
            held = f"as many new likes as the forecaster was given (for new users, {hidden} theirs)"
        return f"{held}, for a user who has at least one there"


def _require_possible(given: Given) -> None:
    given.refuse("a recommender", "run", "truth")
    if given.prefit:
        given.refuse("a model that is already fitted", "valid", "previous")
    elif given.beside or given.route_to is not None:
        raise SettingError(
            "Other runs have seen the likes that a copy would be judged on. Train it first, and "
            "add the forecaster with --from and the events that followed."
        )
    for measure in given.measures.parsed:
        if measure.rel > 1:
            raise SettingError(
                f"{measure} would always be 0, since a like has grade 1. Leave out rel, and say "
                "what a like is with --min-rating."
            )


def _strengths_of(pipeline: Pipeline[UserStage]) -> list[float]:
    """Return a model's own strength and the highest that is learned, or nothing if it has none."""
    items, diversity = pipeline.stage.items, adjustable(pipeline).diversity
    if items is None or diversity is None or not items.tagged.any():
        return []
    return [diversity.strength, diversity.most]


def _mixes(histories: Histories, span: float | None, seed: int) -> list[tuple[Histories, Mask]]:
    """Return samples of users, each with a mark on those who stand for newcomers.

    New events show other users than the log as a whole does: the busier ones, just after a visit,
    and perhaps newcomers. Only what lies outside all these mixes has moved.
    """
    is_new, timeline = np.zeros(len(histories), np.bool_), histories.timeline
    everyone = sample_rows(np.arange(len(histories)), _USERS_IN_A_MIX, seed)
    mixes = [(histories.take(everyone), is_new[everyone])]
    if timeline is None or span is None:
        chance = 1 - (1 - _FEW_EVENTS) ** np.diff(histories.likes.offsets)
        rng = np.random.default_rng(seed)
        busy = rng.choice(len(chance), len(everyone), p=chance / chance.sum())
        return [*mixes, (histories.take(busy), is_new[busy])]
    # With the end moved back by one horizon, an active user's present is their own last event.
    earlier = replace(timeline, end=timeline.end - span)
    active = earlier.now > earlier.end
    is_new[active] = timeline.time[timeline.offsets[:-1][active]] > earlier.end
    for among in (active, active & ~is_new):
        rows = sample_rows(np.flatnonzero(among), _USERS_IN_A_MIX, seed)
        if len(rows):
            mixes.append((replace(histories, timeline=earlier).take(rows), is_new[rows]))
    return mixes
