"""Who did what with which item: a log, seen as its distinct pairs."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from rankwise.core.errors import InputError
from rankwise.core.progress import note
from rankwise.core.ragged import group_by_row
from rankwise.core.types import Array, Frame, Mask
from rankwise.data.catalogue.items import Items
from rankwise.data.ids import Ids, IdsLike, as_series
from rankwise.data.judgments import Judgments
from rankwise.data.log.clock import Moment
from rankwise.data.log.events import Events
from rankwise.data.log.pairs import among, merged_pairs, pair_keys
from rankwise.data.log.reading import EventTypes, EventWeights, IdList, Reading
from rankwise.data.splits import Split
from rankwise.data.tables.columns import INTERACTIONS, Columns
from rankwise.data.tables.interactions import build_events, with_weight
from rankwise.data.tables.pairs import is_repeated
from rankwise.data.tables.table import Table


@dataclass(frozen=True, eq=False, repr=False)
class Interactions(Events):
    """User-item pairs, each once, in the order of their last rows.

    The pairs are a view. `events` holds every row behind them, with its time, and that is what
    models and splits go by.
    """

    merged_from: Events | None = None
    is_random_part: bool = False  # of a split, so that a fit infers no horizon from its times

    @staticmethod
    def of(events: Events) -> "Interactions":
        """Merge each pair's rows into its latest. Weights are summed if they are counts."""
        columns = events.columns()
        repeated = is_repeated(events.user, events.item)
        if not repeated.any():
            return Interactions(**columns)
        order = np.flatnonzero(repeated)[events.keep(repeated).oldest_first()]
        hides = None if events.hides is None else events.hides[order]
        user, item, weight = events.user[order], events.item[order], events.like_weight[order]
        pairs = merged_pairs(user, item, weight, hides, adds=events.reading.adds)
        last = order[pairs.last]
        for name, merged in [("weight", pairs.weight), ("hides", pairs.hides)]:
            if columns[name] is not None:
                columns[name] = columns[name].copy()
                columns[name][last] = merged
        kept = ~repeated
        kept[last] = True
        return replace(Interactions(**columns).keep(kept), merged_from=events)

    def of_products(self, items: Items | None) -> "Interactions":
        """Return this log with any of these items' variants read as their parents."""
        if items is None or items.variants in (None, self.reading.variants):
            return self
        return Interactions.of(self.events.of_parents(items.variants))

    @staticmethod
    def from_frame(
        frame: Frame,
        *,
        min_rating: float | None = None,
        weight: str | None = None,
        events: EventWeights = None,
        hide: EventTypes = None,
        guests: IdList = None,
        drop_items: IdList = None,
        columns: Columns = None,
    ) -> "Interactions":
        """Build from a frame with user and item columns, and perhaps ratings, times and types.

        Args:
            frame: From pandas, Polars or Arrow, or a dict of columns.
            min_rating: A row rated below this is seen, but not liked. By default, half the scale.
            weight: A column's name, or "count" for the number of times that a pair appears.
            events: The weight of each event type, such as {"view": 1, "purchase": 10}.
            hide: The event types that keep an item out of the user's lists. By default, all.
            guests: The user ids that many people share, or "none". By default they are found.
            drop_items: Items that are no products, such as postage.
            columns: The column for each role, where its name is not a usual one.

        >>> data = Interactions.from_frame({"userId": [1, 1, 2], "movieId": [7, 7, 9]})
        >>> data, data.events
        (Interactions(2 rows, 2 users, 2 items), Events(3 rows, 2 users, 2 items))
        """
        table = Table.of(frame, INTERACTIONS, with_weight(columns, weight))
        reading = Reading.of(min_rating, weight, events, hide, guests, drop_items)
        rows = build_events([table], reading)
        if decisions := rows.reading.decisions():
            note(f"Read the frame: {'; '.join(decisions)}.")
        return Interactions.of(rows)

    @staticmethod
    def from_arrays(
        user: IdsLike,
        item: IdsLike,
        *,
        rating: Array | None = None,
        time: Array | None = None,
        weight: Array | None = None,
        min_rating: float | None = None,
    ) -> "Interactions":
        """Build from one array for each column."""
        given = {"rating": rating, "time": time, "weight": weight}
        frame: dict[str, Any] = {"user": as_series(user), "item": as_series(item)}
        frame |= {name: np.asarray(cells) for name, cells in given.items() if cells is not None}
        weigh_by = None if weight is None else "weight"
        return Interactions.from_frame(frame, min_rating=min_rating, weight=weigh_by)

    @staticmethod
    def from_sparse(
        matrix: Any,
        *,
        users: "IdsLike | None" = None,
        items: "IdsLike | None" = None,
        min_rating: float | None = None,
        weighted: bool = False,
    ) -> "Interactions":
        """Build from a SciPy or NumPy users × items matrix, whose non-zero entries are ratings.

        Ids are row and column numbers unless given. With `weighted`, entries are weights too.
        """
        from scipy.sparse import coo_array

        if len(np.shape(matrix)) != 2:
            raise InputError("A users × items matrix must have two dimensions.")
        entries = coo_array(matrix, dtype=np.float64, copy=True)
        entries.sum_duplicates()
        entries.eliminate_zeros()
        return Interactions.from_arrays(
            Ids.along(users, entries.shape[0], "rows").decode(entries.row),
            Ids.along(items, entries.shape[1], "columns").decode(entries.col),
            rating=entries.data,
            weight=entries.data if weighted else None,
            min_rating=min_rating,
        )

    @cached_property
    def events(self) -> Events:
        """Every row of the log, repeats included."""
        return Events(**self.columns()) if self.merged_from is None else self.merged_from

    def keep(self, rows: Mask) -> Self:
        """Keep the marked pairs with all their events, and the users and items in them."""
        log = self.merged_from
        if log is not None:
            kept = pair_keys(self.user[rows], self.item[rows])
            log = log.keep(among(pair_keys(log.user, log.item), kept))
        return replace(super().keep(rows), merged_from=log)

    def likes(self) -> "Interactions":
        """Drop the pairs that are seen but not liked."""
        return self if self.liked is None else self.keep(self.liked)

    def new_to(self, earlier: "Interactions") -> "Interactions":
        """Keep the pairs that an earlier log does not hide from their users."""
        user, item = earlier.users.find(self.users), earlier.items.find(self.items)
        seen = pair_keys(earlier.user, earlier.item)
        seen = seen if earlier.hides is None else seen[earlier.hides]
        return self.keep(~among(pair_keys(user[self.user], item[self.item]), seen))

    def split(
        self,
        test: float | None = None,
        *,
        by: str | None = None,
        per_user: bool = False,
        seed: int | None = None,
        horizon: str | float | None = None,
        at: Moment | None = None,
    ) -> tuple["Interactions", "Interactions"]:
        """Return training and test likes. Rows below the minimum rating go in neither.

        Args:
            test: The share to hold out. By default, the horizon that a fit will infer, or a fifth.
            by: "random" holds out whole pairs, and "time" the latest rows. By default it is
                "time", unless the log has no times or a seed is given.
            per_user: Hold out that share of each user's likes.
            seed: Fixes a random split.
            horizon: Hold out the log's last "28d", or with "next" each user's next step.
            at: Hold out everything from this date or number on, or the horizon that starts then.

        A cut in time falls between rows, so a pair that is repeated may be on both sides.

        >>> log = {"user": [1, 1, 1], "item": ["tea", "jam", "tea"], "time": [1, 2, 3]}
        >>> [len(part) for part in Interactions.from_frame(log).split(at=3)]
        [2, 1]
        """
        by = by or ("random" if self.is_random_part else None)
        how = Split(test, by, per_user, seed, horizon, at).decided_for(self.events)
        train, held = (Interactions.of(self.events.keep(side)) for side in how.sides(self.events))
        return replace(train, is_random_part=how.by == "random" and not how.is_cut), held

    def to_judgments(self, *, graded: bool = False) -> Judgments:
        """Give each like the grade 1, or its rating if `graded`."""
        likes = self.likes()
        if graded and likes.rating is None:
            raise InputError("Grades were asked for, but these interactions have no ratings.")
        offsets, order = group_by_row(likes.user, len(likes.users))
        grade = likes.rating[order] if graded and likes.rating is not None else np.ones(len(order))
        return Judgments(likes.users, likes.items, offsets, likes.item[order], np.fmax(grade, 0.0))
