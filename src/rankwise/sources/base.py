"""What every recommender offers, as a thin front on its `Pipeline`."""

import copy
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np

from rankwise.core.errors import SettingError
from rankwise.core.stored import require
from rankwise.core.types import Doubles, Frame
from rankwise.data.catalogue.items import Items
from rankwise.data.coerce import as_ids, as_interactions, as_items, as_pairs
from rankwise.data.ids import IdsLike
from rankwise.data.log.events import Events
from rankwise.data.log.interactions import Interactions
from rankwise.data.rule_table import RuleLike
from rankwise.data.run import Run
from rankwise.model.base import Model, learned
from rankwise.pipeline.added import AddedItems
from rankwise.pipeline.candidates import Serves
from rankwise.pipeline.pipeline import Pipeline
from rankwise.pipeline.request import Request
from rankwise.pipeline.users import UserStage
from rankwise.pipeline.vectors import VectorScorer, vector_frame
from rankwise.tasks import Task
from rankwise.tasks.previous import Previous, read_like
from rankwise.tasks.training import TrainingSet


class Recommender(Model):
    """A model on `Interactions`. All it learns is in `pipeline_`, which a fit replaces whole."""

    serves: ClassVar[Serves] = "users"
    # False where it is known before a fit that the scores are not inner products.
    may_have_vectors: ClassVar[bool] = True

    pipeline_: Pipeline[UserStage] = learned()

    def fit(
        self,
        data: Events | Frame,
        *,
        items: Items | Frame | None = None,
        previous: "Recommender | None" = None,
    ) -> Self:
        """Train on a log.

        Args:
            data: Interactions, or a frame with user and item columns.
            items: The items' tags, vectors, titles and groups, which the model keeps.
            previous: The last fit of this kind of model, which may be this one. Its task, items,
                way of reading a frame and open settings are kept, and training starts from what
                it learned. `data` is still the whole log.

        >>> from rankwise import Popular
        >>> Popular().fit({"user": [1, 2, 2], "item": ["a", "a", "b"]}).rank()[1]
        ['b']
        """
        return self.fit_on(self.prepared(data, items, previous))

    def prepared(
        self, data: Events | Frame, items: Items | Frame | None, previous: "Recommender | None"
    ) -> TrainingSet:
        """Turn the arguments of `fit` into that of `fit_on`."""
        self.forget_training()
        known = None if items is None else as_items(items)
        if previous is None:
            return self.training_set(as_interactions(data).of_products(known), known)
        earlier = self.taken_from(previous)
        known = earlier.items if known is None else known
        log = read_like(data, earlier.reading).of_products(known)
        return self.training_set(log, known, earlier.for_log(log))

    def taken_from(self, previous: Model) -> Previous:
        """Return what a fit can take over from that model, which must be of its own kind."""
        if not isinstance(previous, Recommender):
            raise SettingError(f"The previous model must be a recommender, not {previous!r}.")
        previous.require_fitted()
        if previous.plain.kind != self.plain.kind:
            raise SettingError(
                f"The previous model is {previous.plain.kind}, from which {self.plain.kind} cannot "
                "start. Train without --previous."
            )
        return previous.as_previous()

    def as_previous(self) -> Previous:
        """Return what this fit hands on to the next."""
        stage = self.pipeline_.stage
        likes = stage.histories.like_count
        return Previous(
            kind=self.kind,
            given=self.get_params(),
            settings=self.with_chosen_settings().get_params(),
            histories=stage.histories,
            scorer=stage.scorer,
            trend_half_life=stage.trend_half_life,
            drift=stage.drift,
            searched_on=likes if stage.searched_on is None else stage.searched_on,
            reading=stage.reading,
            items=stage.items,
            inferred=stage.task.inferred,
        )

    def training_set(
        self, data: Interactions, items: Items | None, previous: Previous | None = None
    ) -> TrainingSet:
        """Put a log in the form that this model trains on."""
        raise NotImplementedError

    def fit_on(self, training: TrainingSet) -> Self:
        """Train on a log that is already in that form."""
        raise NotImplementedError

    def with_chosen_settings(self) -> Self:
        """Return an unfitted copy that takes what this fit searched for as given."""
        return self.clone()

    def with_items(self, items: Items | Frame) -> Self:
        """Return a copy that knows these items, with no training.

        They change only what they name: tags, groups, titles, distances and availability serve
        rules and explanations, but not scores. A model that was trained with `new_items` also adds
        those that it lacks to its catalogue, and can list them.

        Args:
            items: All the items, or just the changed and added ones.

        >>> from rankwise import Content
        >>> items = {"item": ["mug", "pot"], "tags": ["red", "blue"]}
        >>> model = Content().fit({"user": [1, 2], "item": ["mug", "pot"]}, items=items)
        >>> model.with_items({"item": ["jug"], "tags": ["red"]}).rank()[1]
        ['jug', 'pot']
        """
        return self.extended(self.pipeline_.stage.added(items))

    def extended(self, added: AddedItems) -> Self:
        """Return a copy for that catalogue. A wrapper also extends what it wraps."""
        other = copy.copy(self)
        other.pipeline_ = self.pipeline_.extended(added)
        return other

    def rank(
        self,
        data: Events | Frame | None = None,
        n: int | None = None,
        *,
        users: "IdsLike | None" = None,
        only: RuleLike = None,
        exclude: RuleLike = None,
        exclude_tags: Sequence[str] | str = (),
        keep_seen: bool = False,
        max_per_group: int | None = None,
        min_distance: float | None = None,
        boost: RuleLike = None,
        pin: RuleLike = None,
        value: str | None = None,
        budget: float | None = None,
        items: Items | Frame | None = None,
        explain: bool = False,
    ) -> Run:
        """Return each user's best items.

        Args:
            data: New events, read as the training rows were. They count for this call only.
            n: Each list's length. By default 20, or the length that it was made diverse for.
            users: Whom to list. By default those in `data`, or else all from training.
            only, exclude: Items to keep to, and items never to list: ids, or a frame in which a
                row with a user holds for that user alone.
            exclude_tags: Never list an item with one of these tags.
            keep_seen: List what the user has already seen, too.
            max_per_group: The most items from one group in a list.
            min_distance: The least distance between two items of a list.
            boost: A dict of each item's amount, or rows of item or tag, amount and perhaps user.
                An amount of 1 halves an item's place, from 40th to 20th, and -1 doubles it.
            pin: A dict of each item's position from 1, or rows of item, position and perhaps user.
            value: A column of the items, such as their margin. Lists go by chance × value.
            budget: The share of its expected accuracy that a list may give up for value.
            items: Items that are added or described anew, as for `with_items`.
            explain: Say why each item is listed, in the run's column `because`.

        >>> from rankwise import Popular
        >>> model = Popular().fit({"user": [1, 2, 2, 2], "item": ["a", "a", "b", "c"]})
        >>> model.rank({"user": ["new"], "item": ["b"]}, exclude=["c"])["new"]
        ['a']
        """
        rules = {
            "only": only,
            "exclude": exclude,
            "exclude_tags": exclude_tags,
            "keep_seen": keep_seen,
            "max_per_group": max_per_group,
            "min_distance": min_distance,
            "boost": boost,
            "pin": pin,
            "value": value,
            "budget": budget,
        }
        request = Request(data, n, users, rules=rules, items=items, explain=explain)
        return self.pipeline_.answer(request, self.threads).run

    def score(self, pairs: Events | Frame, data: Events | Frame | None = None) -> Doubles:
        """Return the model's score for each row's user and item, or NaN for an unknown item.

        Args:
            pairs: A frame with user and item columns.
            data: New events, as for `rank`.

        >>> from rankwise import Popular
        >>> model = Popular().fit({"user": [1, 2, 2], "item": ["a", "a", "b"]})
        >>> model.score({"user": [1, 1], "item": ["a", "z"]}).tolist()
        [2.0, nan]
        """
        stage = self.pipeline_.stage
        return stage.score(as_pairs(pairs, stage.reading), data)

    def similar(
        self,
        items: "IdsLike | None" = None,
        n: int = 20,
        *,
        only: RuleLike = None,
        exclude: RuleLike = None,
        exclude_tags: Sequence[str] | str = (),
        max_per_group: int | None = None,
        min_distance: float | None = None,
        boost: RuleLike = None,
        pin: RuleLike = None,
        item_table: Items | Frame | None = None,
    ) -> Run:
        """Return a run whose queries are items, with the n most like each.

        Args:
            items: The items to find others for. By default, all of them.
            n: Each list's length.
            only, exclude, exclude_tags, max_per_group, min_distance, boost, pin: As for `rank`.
                A row with a query holds for that item's list alone.
            item_table: Items that are added or described anew, as for `with_items`.

        >>> from rankwise import Popular
        >>> Popular().fit({"user": [1, 1, 2], "item": ["a", "b", "c"]}).similar(["a"], n=1)["a"]
        ['b']
        """
        pipeline = self.pipeline_.with_items(item_table)
        wanted = pipeline.stage.catalogue if items is None else as_ids(items, "item")
        rules = {
            "only": only,
            "exclude": exclude,
            "exclude_tags": exclude_tags,
            "max_per_group": max_per_group,
            "min_distance": min_distance,
            "boost": boost,
            "pin": pin,
        }
        return pipeline.answer(Request(n=n, similar_to=wanted, rules=rules), self.threads).run

    def vectors(self, data: Events | Frame | None = None) -> tuple[Frame, Frame]:
        """Return users and items as frames of id and vector, whose inner products give the lists.

        Args:
            data: New events. The users are then those in it.

        >>> from rankwise import IALS
        >>> users, items = IALS(factors=2).fit({"user": [1, 2], "item": ["a", "b"]}).vectors()
        >>> items.columns, items["id"].to_list()
        (['id', 'vector'], ['a', 'b'])
        """
        stage = self.pipeline_.stage
        scorer = stage.scorer
        if self.pipeline_.reranker is not None or not isinstance(scorer, VectorScorer):
            raise SettingError(
                f"The lists of {self!r} are not inner products, so it has no vectors. "
                "Train ials or rankals, plain or with --diversity tilt or a regulariser."
            )
        histories = stage.histories_for(Request(data))
        listed = np.ones(len(stage.catalogue), np.bool_)
        for marks in (None if stage.items is None else stage.items.retired, stage.dormant):
            listed &= True if marks is None else ~marks
        blocks = map(histories.take, histories.blocks())
        users = np.vstack([scorer.user_vectors_among(block, listed) for block in blocks])
        items = vector_frame(stage.catalogue, scorer.index.vectors).filter(listed)
        return vector_frame(histories.users, users), items

    @property
    def task_(self) -> Task:
        """What the lists are for: its `horizon`, its `repeats`, and which were `inferred`."""
        return self.pipeline_.stage.task

    def summary(self) -> dict[str, Any]:
        stage = self.pipeline_.stage
        histories, reading = stage.histories, stage.reading
        timeline, limits = histories.timeline, histories.limits
        unliked = int((histories.popularity == 0).sum())
        weights = [f"{name}={weight:g}" for name, weight in (reading.event_weights or {}).items()]
        outliers = [] if limits is None else limits.outliers
        data = {
            "users": len(histories),
            "items": len(histories.items),
            "items that nobody has liked": unliked if stage.new_items else None,
            "likes": histories.like_count,
            "newest event": None if timeline is None else timeline.clock.show(timeline.end),
            "min_rating": reading.least_like,
            "weighted_by": reading.weight,
            "events": ", ".join(weights) or None,
            "hide": ", ".join(reading.hide or []) or None,
            "users whose weights were limited": ", ".join(outliers) or None,
        }
        parts = {"data": {name: value for name, value in data.items() if value is not None}}
        chosen = stage.scorer.chosen
        return super().summary() | parts | ({"chosen": chosen} if chosen else {})

    def verify(self) -> None:
        require(isinstance(self.pipeline_.stage, UserStage), "the pipeline is another model's")
