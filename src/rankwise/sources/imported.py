"""Another tool's factors, as a model."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import ClassVar

import numpy as np

from rankwise.core.errors import InputError, SettingError, warn
from rankwise.core.progress import muted
from rankwise.core.stored import require_finite
from rankwise.core.threads import serial_blas
from rankwise.core.types import Codes, Doubles, Mask, Offsets, Singles
from rankwise.data.catalogue.items import Items
from rankwise.data.ids import Ids, concat_ids
from rankwise.data.log.histories import Histories
from rankwise.data.log.interactions import Interactions
from rankwise.io.readers import read_items
from rankwise.pipeline.added import AddedItems
from rankwise.pipeline.contributions import Contributions, each_user
from rankwise.pipeline.vectors import VectorScorer
from rankwise.sources.content import ContentScorer
from rankwise.sources.scorer_model import ScorerModel
from rankwise.tasks.training import TrainingSet

_RIDGE = 0.1  # as a share of the mean eigenvalue of QᵀQ; enough to settle its weak directions


@dataclass(frozen=True, eq=False)
class ImportedScorer(VectorScorer, kind="imported-scorer"):
    """Given vectors. A user who has none, or has new events, gets one by least squares.

    That vector p minimises ‖x − Qp‖² + λ‖p‖², where x marks the user's likes. With `content`, an
    item that was given no vector has the one that its features predict.
    """

    needs_users: ClassVar[bool] = True

    users: Singles  # a row of zeros for a user who was given none
    items: Singles
    content: ContentScorer | None = None

    def item_vectors(self) -> Singles:
        return self.items

    def user_vectors(self, histories: Histories, threads: int | None = None) -> Singles:
        vectors = self._given(histories)
        for row in np.flatnonzero(~vectors.any(axis=1)):
            offsets, item, weight = histories.likes
            own = slice(offsets[row], offsets[row + 1])
            vectors[row] = self._inverse_gram @ (weight[own] @ self.items[item[own]])
        return vectors

    def cold(self, histories: Histories) -> Mask:
        return np.asarray(histories.cold & ~self._given(histories).any(axis=1))

    def contributions(
        self, histories: Histories, offsets: Offsets, item: Codes
    ) -> Iterator[Contributions]:
        """A given vector was made elsewhere, so nothing here says which likes it came from."""
        users = zip(each_user(histories.likes, offsets, item), self._given(histories), strict=True)
        for (listed, liked, weight), given in users:
            vectors = self.items[listed].astype(np.float64)
            if given.any():
                causes = {"close to the user's imported vector": vectors @ given}
                yield Contributions(np.zeros((len(listed), len(liked))), causes)
            else:
                yield Contributions(vectors @ self._inverse_gram @ self.items[liked].T * weight)

    def extended(self, added: AddedItems) -> "ImportedScorer":
        content = self.content and self.content.extended(added)
        items = content.with_added(self.items) if content else added.padded(self.items)
        return ImportedScorer(added.catalogue, self.users, items, content)

    def _given(self, histories: Histories) -> Singles:
        row = histories.training_rows
        vectors = np.zeros((len(row), self.items.shape[1]), np.float32)
        vectors[row >= 0] = self.users[row[row >= 0]]
        return vectors

    @cached_property
    def _inverse_gram(self) -> Doubles:
        with serial_blas():
            given = self.items if self.content is None else self.items[self.content.known]
            gram = given.T.astype(np.float64) @ given
            ridge = _RIDGE * np.trace(gram) / len(gram) or 1.0
            return np.asarray(np.linalg.inv(gram + ridge * np.eye(len(gram))))

    def require_fits(self, training: Histories) -> None:
        super().require_fits(training)
        require_finite("the item vectors", self.items, np.float32, len(self.catalogue), None)
        shape = len(training), self.items.shape[1]
        require_finite("the user vectors", self.users, np.float32, *shape)
        if self.content is not None:
            self.content.require_fits(training)


class ImportedVectors(ScorerModel, kind="vectors"):
    """Ranks by the inner products of another tool's vectors.

    The log given to `fit` says what each user has seen. The catalogue is the items with vectors.

    Attributes:
        folder: Holds users.parquet and items.parquet, each with the columns id and vector, as
            `export` writes them. The model keeps the vectors, and needs the folder no more.
    """

    folder: str | Path = field(kw_only=False)

    argument: ClassVar[tuple[str, str] | None] = ("folder", "DIR")

    def __post_init__(self) -> None:
        super().__post_init__()
        self.folder = str(self.folder)

    def histories_of(self, data: Interactions, items: Items | None) -> Histories:
        users, catalogue = (self._read(name)[0] for name in ("users", "items"))
        if (catalogue.find(data.items) < 0).all():
            raise InputError(f"{self.folder} has no vector for any item in the log. Check the ids.")
        if (users.find(data.users) < 0).all():
            warn(f"{self.folder} has no vector for any user in the log. Check that the ids match.")
        catalogue = self.catalogue_with(catalogue, items)
        histories = Histories.of(data, catalogue, timed=self.needs_times(data))
        everyone, _ = Ids.encode(concat_ids([data.users.values, users.values]), sort=True)
        return replace(histories.take(data.users.find(everyone), everyone), trained=None)

    def train_scorer(self, training: TrainingSet) -> ImportedScorer:
        if training.is_inner:
            raise SettingError(
                "Imported vectors cannot be trained again without some likes, so an inner hold-out "
                "would flatter them. Give later data: --valid for a budget, or train --from for "
                "forecasts."
            )
        histories = training.histories
        users = self._aligned("users", histories.users)
        items = self._aligned("items", histories.items)
        if users.shape[1] != items.shape[1]:
            sizes = f"{users.shape[1]} numbers for a user and {items.shape[1]} for an item"
            raise InputError(f"{self.folder} has {sizes}. They must be as many.")
        if not training.new_items or training.items is None:
            return ImportedScorer(histories.items, users, items)
        content = ContentScorer.fit(training.items, np.asarray(items.any(axis=1)), self.seed)
        return ImportedScorer(histories.items, users, content.filled(items, content.new), content)

    def _aligned(self, name: str, wanted: Ids) -> Singles:
        ids, vectors = self._read(name)
        row = ids.find(wanted)
        return np.where(row[:, None] >= 0, vectors[row], np.float32(0))

    def _read(self, name: str) -> tuple[Ids, Singles]:
        path = Path(self.folder, f"{name}.parquet")
        with muted():
            table = read_items(path)
        if table.vectors is None:
            raise InputError(f"{path} has no vectors. It needs the columns id and vector.")
        return table.ids, table.vectors
