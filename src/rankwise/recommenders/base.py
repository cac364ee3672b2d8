"""What every recommender does: remember histories, take new ones, and obey a shop's rules."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from rankwise.core.errors import InputError, SettingError, warn
from rankwise.core.limits import require_list_length
from rankwise.core.progress import track
from rankwise.core.stored import require, require_finite
from rankwise.core.threads import even_spans
from rankwise.core.types import Array, Codes, Frame, Mask, Singles
from rankwise.data.coerce import as_ids, as_interactions, as_items
from rankwise.data.ids import Ids, IdsLike
from rankwise.data.interactions import Interactions
from rankwise.data.items import Items
from rankwise.data.run import Run
from rankwise.model.base import Model, learned
from rankwise.recommenders.histories import Histories
from rankwise.recommenders.rules import Rules
from rankwise.recommenders.selection import Barred

BLOCK_USERS = 16384


@dataclass(frozen=True, eq=False)
class Audience:
    """Users to rank for. `trained` is a user's row in training, or -1 if their history is new."""

    histories: Histories
    trained: Codes

    def __len__(self) -> int:
        return len(self.trained)

    @property
    def users(self) -> Ids:
        return self.histories.users

    @property
    def cold(self) -> Mask:
        """Mark the users who like no item that the model knows."""
        return np.asarray(np.diff(self.histories.likes.offsets) == 0)

    def take(self, rows: Array) -> "Audience":
        if np.array_equal(rows, np.arange(len(self))):
            return self
        return Audience(self.histories.take(rows), self.trained[rows])

    def blocks(self) -> list[Array]:
        """Return rows in blocks, small enough that their candidates take little memory."""
        return [np.arange(*span) for span in even_spans(len(self), BLOCK_USERS) or [(0, 0)]]


class Recommender(Model):
    """A model on `Interactions`. Its catalogue is the items that someone liked in training."""

    history_: Histories = learned()
    popularity_: Singles = learned()
    items_: Items | None = learned()
    min_rating_: float | None = learned()
    weighted_by_: str | None = learned()

    def fit(self, data: Interactions | Frame, *, items: Items | Frame | None = None) -> Self:
        """Train on the likes. `items` is kept in the model, for tags, titles and groups."""
        data = as_interactions(data)
        known = None if items is None else as_items(items)
        self.learn(Histories.of(data), known)
        return self.remember_reading(data.min_rating, data.weighted_by)

    def learn(self, histories: Histories, items: Items | None = None) -> Self:
        """Train on histories that are already in a catalogue's codes."""
        self.remember(histories, items)
        self._learn()
        return self

    def remember(self, histories: Histories, items: Items | None) -> None:
        """Forget the last fit, and keep what every recommender keeps."""
        settings = self.get_params()
        vars(self).clear()
        vars(self).update(settings)
        self.history_, self.min_rating_, self.weighted_by_ = histories, None, None
        if items is not None and (items.ids.find(histories.items) < 0).all():
            warn("--items has none of the items that were liked. Check that the ids match.")
        self.items_ = None if items is None else items.aligned(histories.items)
        self.popularity_ = histories.item_totals()

    def remember_reading(self, min_rating: float | None, weighted_by: str | None) -> Self:
        """Keep how the training rows were read, so that new events are read the same way."""
        self.min_rating_, self.weighted_by_ = min_rating, weighted_by
        return self

    def settled(self) -> Self:
        """Return an unfitted copy that takes what this fit searched for as given."""
        return self.clone()

    def without_users(self) -> Self:
        """Return a small copy that can serve only users who bring their histories."""
        lean = self.clone()
        for name in (field.name for field in fields(self) if not field.init):
            part = getattr(self, name)
            setattr(lean, name, part.without_users() if isinstance(part, Recommender) else part)
        lean.history_ = self.history_.take(np.arange(0))
        return lean

    def _learn(self) -> None:
        raise NotImplementedError

    def _top(self, audience: Audience, n: int, barred: Barred) -> Run:
        raise NotImplementedError

    def _similar(self, items: Codes, n: int, barred: Barred) -> Run:
        raise NotImplementedError

    @property
    def catalogue(self) -> Ids:
        return self.history_.items

    @property
    def list_length(self) -> int:
        """The n that `rank` uses unless told."""
        return 20

    def rank(
        self,
        data: Interactions | Frame | None = None,
        n: int | None = None,
        *,
        users: "IdsLike | None" = None,
        only: "IdsLike | None" = None,
        exclude: "IdsLike | None" = None,
        exclude_tags: Sequence[str] | str = (),
        keep_seen: bool = False,
        max_per_group: int | None = None,
        items: Items | Frame | None = None,
    ) -> Run:
        """Return each user's n best unseen items.

        The users are those in `users`, or else those in `data`, or else all from training. Events
        in `data` join the stored histories for this call, with no retraining. `exclude_tags` and
        `max_per_group` use `items`, or else the items given to `fit`.
        """
        audience, n, rules = self.request(
            data,
            n,
            users=users,
            items=items,
            only=only,
            exclude=exclude,
            exclude_tags=exclude_tags,
            keep_seen=keep_seen,
            max_per_group=max_per_group,
        )
        warn_of_cold(audience)
        blocks = track(audience.blocks(), "Ranking")
        return Run.concat([self.lists(audience.take(rows), n, rules) for rows in blocks])

    def request(
        self,
        data: Interactions | Frame | None = None,
        n: int | None = None,
        *,
        users: "IdsLike | None" = None,
        items: Items | Frame | None = None,
        **filters: Any,
    ) -> tuple[Audience, int, Rules]:
        """Turn the arguments of `rank` into those of `lists`."""
        self.require_fitted()
        n = self.list_length if n is None else require_list_length(n)
        known = self.items_ if items is None else as_items(items)
        rules = Rules.of(self.catalogue, known, **filters)
        return self.audience(data, users), n, rules

    def lists(self, audience: Audience, n: int, rules: Rules | None = None) -> Run:
        """Rank for one block of users. Wrappers, the server and the cluster all come in here."""
        obeyed = rules or self.no_rules

        def top(rows: Array, depth: int) -> Run:
            some = audience.take(rows)
            return self._top(some, depth, obeyed.barred(some.histories))

        return obeyed.capped(top, len(audience), n)

    @cached_property
    def no_rules(self) -> Rules:
        return Rules.of(self.catalogue)

    def audience(
        self, data: Interactions | Frame | None = None, users: "IdsLike | None" = None
    ) -> Audience:
        """Return the users that `rank` would list, each with their whole history."""
        stored = self.history_
        if data is None and users is None:
            return Audience(stored, np.arange(len(stored), dtype=np.int32))
        events = None if data is None else self.as_in_training(as_interactions(data))
        wanted = events.users if events else Ids.of([])
        wanted = wanted if users is None else as_ids(users, "user")
        trained = stored.users.find(wanted)
        if len(wanted) and (trained >= 0).all() and events is None:
            wanted = stored.users.take(trained)
        histories = stored.take(trained, wanted)
        if events is None:
            return Audience(histories, trained)
        new = Histories.of(events, self.catalogue).take(events.users.find(wanted), wanted)
        histories = histories.updated(new, add_weights=events.weight is not None)
        return Audience(histories, np.where(np.diff(new.offsets) > 0, -1, trained))

    def as_in_training(self, events: Interactions) -> Interactions:
        """Apply training's minimum rating to events that were read without one."""
        if self.min_rating_ is None or events.min_rating is not None or events.rating is None:
            return events
        return replace(events, liked=~(events.rating < self.min_rating_))

    def similar(self, items: "IdsLike | None" = None, n: int = 20) -> Run:
        """Return a run whose queries are items: the n most like each, or like every item."""
        self.require_fitted()
        wanted = self.catalogue if items is None else as_ids(items, "item")
        codes = self.catalogue.find(wanted)
        if (codes < 0).any():
            unknown = ", ".join(wanted.text.filter(codes < 0).head(5).to_list())
            raise InputError(f"The model does not know these items: {unknown}.")
        itself = Barred(np.arange(len(codes) + 1), codes, self.no_rules.allowed)
        return self._similar(codes, require_list_length(n), itself)

    def vectors(self, data: Interactions | Frame | None = None) -> tuple[Frame, Frame]:
        """Return users and items as frames of id and vector. Inner products give the lists."""
        raise SettingError(
            f"The lists of {self!r} are not inner products, so it has no vectors. "
            "Train ials or rankals, plain or with --diversity tilt or a regulariser."
        )

    def summary(self) -> dict[str, Any]:
        data = {
            "users": len(self.history_),
            "items": len(self.catalogue),
            "likes": self.history_.like_count,
            "min_rating": self.min_rating_,
            "weighted_by": self.weighted_by_,
        }
        return super().summary() | {"data": {k: v for k, v in data.items() if v is not None}}

    def verify(self) -> None:
        require(isinstance(self.history_, Histories), "the histories are missing")
        require(len(self.catalogue), "the catalogue is empty")
        require_finite("the popularity", self.popularity_, np.float32, len(self.catalogue))
        fits = self.items_ is None or len(self.items_) == len(self.catalogue)
        require(fits, "the items do not fit the catalogue")


def warn_of_cold(audience: Audience) -> None:
    if (cold := np.flatnonzero(audience.cold)).size:
        names = ", ".join(audience.users.text.gather(cold[:3]).to_list())
        warn(
            f"{len(cold):,} of {len(audience):,} users like no item that the model knows, and get "
            f"the popular list: {names}{', …' if len(cold) > 3 else '.'}"
        )
