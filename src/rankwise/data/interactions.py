"""Who did what with which item."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from rankwise.core.errors import InputError
from rankwise.core.ragged import group_by_row
from rankwise.core.types import Array, Codes, Doubles, Frame, Mask, Singles
from rankwise.data.ids import Ids, IdsLike, as_series
from rankwise.data.judgments import Judgments
from rankwise.data.splits import held_out_rows
from rankwise.data.tables.columns import INTERACTIONS, Columns
from rankwise.data.tables.table import Table


@dataclass(frozen=True, eq=False, repr=False)
class Interactions:
    """User-item pairs, each once, in the order of their last rows. Both sets of ids are sorted.

    `liked` is False for a row below the minimum rating, which counts only as seen. None means
    that every row is a like. `min_rating` and `weighted_by` record how the rows were read, and
    `time_problem` why their times could not be used.
    """

    users: Ids
    items: Ids
    user: Codes
    item: Codes
    rating: Doubles | None = None
    time: pl.Series | None = None
    weight: Singles | None = None
    liked: Mask | None = None
    min_rating: float | None = None
    weighted_by: str | None = None
    time_problem: str | None = None

    @staticmethod
    def from_frame(
        frame: Frame,
        *,
        min_rating: float | None = None,
        weight: str | None = None,
        columns: Columns = None,
    ) -> "Interactions":
        """Build from a frame with user and item columns, and perhaps ratings and times.

        `weight` is a column's name, or "count" for the number of times that a pair appears.

        >>> Interactions.from_frame({"userId": [1, 1, 2], "movieId": [7, 7, 9]})
        Interactions(2 rows, 2 users, 2 items)
        """
        from rankwise.data.tables.interactions import build_interactions, with_weight

        table = Table.of(frame, INTERACTIONS, with_weight(columns, weight))
        return build_interactions([table], min_rating, weight)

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

    def __len__(self) -> int:
        return len(self.user)

    def __repr__(self) -> str:
        sizes = f"{len(self):,} rows, {len(self.users):,} users, {len(self.items):,} items"
        return f"Interactions({sizes})"

    def keep(self, rows: Mask) -> "Interactions":
        """Keep the marked rows, and the users and items that appear in them."""
        users, user = _in_use(self.users, self.user[rows])
        items, item = _in_use(self.items, self.item[rows])
        return replace(
            self,
            users=users,
            items=items,
            user=user,
            item=item,
            rating=None if self.rating is None else self.rating[rows],
            time=None if self.time is None else self.time.filter(rows),
            weight=None if self.weight is None else self.weight[rows],
            liked=None if self.liked is None or self.liked[rows].all() else self.liked[rows],
        )

    def likes(self) -> "Interactions":
        """Drop the rows below the minimum rating."""
        return self if self.liked is None else self.keep(self.liked)

    def split(
        self, test: float = 0.2, *, by: str = "random", per_user: bool = False, seed: int = 0
    ) -> tuple["Interactions", "Interactions"]:
        """Return training and test likes. Rows below the minimum rating go in neither.

        `by="time"` holds out the latest rows, and `per_user` the same share of each user's.
        """
        if by == "time" and self.time_problem:
            raise InputError(self.time_problem)
        likes = self.likes()
        held = held_out_rows(likes.user, likes.time, test, by=by, per_user=per_user, seed=seed)
        return likes.keep(~held), likes.keep(held)

    def to_judgments(self, *, graded: bool = False) -> Judgments:
        """Give each like the grade 1, or its rating if `graded`."""
        likes = self.likes()
        if graded and likes.rating is None:
            raise InputError("Grades were asked for, but these interactions have no ratings.")
        offsets, order = group_by_row(likes.user, len(likes.users))
        grade = likes.rating[order] if graded and likes.rating is not None else np.ones(len(order))
        return Judgments(likes.users, likes.items, offsets, likes.item[order], np.fmax(grade, 0.0))

    def to_frame(self) -> pl.DataFrame:
        """Return the columns user and item, then whichever others there are."""
        columns = {
            "user": self.users.decode(self.user),
            "item": self.items.decode(self.item),
            "rating": self.rating,
            "time": self.time,
            "weight": self.weight,
            "liked": self.liked,
        }
        return pl.DataFrame({name: cells for name, cells in columns.items() if cells is not None})


def _in_use(ids: Ids, codes: Array) -> tuple[Ids, Codes]:
    used = np.zeros(len(ids), np.bool_)
    used[codes] = True
    return ids.take(np.flatnonzero(used)), (np.cumsum(used, dtype=np.int32) - 1)[codes]
