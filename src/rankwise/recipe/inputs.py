"""A training's inputs, each of which may be files, a frame or a noun, read as the recipe says."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from rankwise.core.errors import InputError, SettingError, warn
from rankwise.data.catalogue.items import Items
from rankwise.data.coerce import as_interactions, as_judgments, as_run
from rankwise.data.judgments import Judgments
from rankwise.data.log.events import Events
from rankwise.data.log.interactions import Interactions
from rankwise.data.log.reading import Reading
from rankwise.data.log.survey import inferred_reading
from rankwise.data.run import Run
from rankwise.data.search.clicks import ClickLog, clicked_documents
from rankwise.data.search.documents import Documents
from rankwise.data.tables.clicks import is_click_log
from rankwise.data.tables.columns import parse_columns
from rankwise.data.tables.documents import FeatureChoice, listed, names_documents
from rankwise.data.tables.frames import to_polars
from rankwise.data.tables.judgments import names_only_grades
from rankwise.data.tables.table import counted
from rankwise.io import readers
from rankwise.io.files import Files
from rankwise.io.stored_items import with_posted_items
from rankwise.recipe.declaring import DataKind, as_list, flag_of, no_use
from rankwise.recipe.settings import Recipe

READING = ("min_rating", "weight", "events", "hide", "guests", "drop_items")
_NOUNS = {
    Events: DataKind.LOG,
    Documents: DataKind.GRADES,
    ClickLog: DataKind.CLICKS,
    Judgments: DataKind.JUDGMENTS,
}


def paths_in(data: Any) -> list[Any]:
    """Return the paths that an input is, or none if it is a frame or a noun."""
    parts = as_list(data)
    return parts if all(isinstance(part, str | os.PathLike) for part in parts) else []


def is_read_once(data: Any) -> bool:
    """Whether it has a named pipe, which would be empty after a look at its columns."""
    return any(Path(p).is_fifo() and not Path(p).is_relative_to("/dev") for p in paths_in(data))


@dataclass(frozen=True)
class Inputs:
    recipe: Recipe

    @property
    def text(self) -> dict[str, Any]:
        return {"columns": self.recipe.columns, "encoding": self.recipe.encoding}

    def kind_of(self, data: Any) -> DataKind:
        """Tell a log, graded documents and a click log apart, by their columns."""
        for noun, kind in _NOUNS.items():
            if isinstance(data, noun):
                return kind
        if paths := paths_in(data):
            if self.holds_clicks(paths):
                return DataKind.CLICKS
            is_graded = self._files(paths[0]).holds_documents()
        else:
            names, named = to_polars(data).columns, parse_columns(self.recipe.columns)
            if is_click_log(names, named):
                return DataKind.CLICKS
            is_graded = names_documents(names, named)
        return DataKind.GRADES if is_graded else DataKind.LOG

    def holds_clicks(self, paths: list[Any]) -> bool:
        return any(self._files(path).holds_clicks() for path in paths)

    def _files(self, paths: Any) -> Files:
        return Files.of(paths, **self.text, part="ratings")

    def interactions(self, data: Any) -> Interactions:
        said = self.recipe.pick(*READING)
        if paths := paths_in(data):
            return readers.read_interactions(paths, **said, **self.text)
        if not isinstance(data, Events):
            return Interactions.from_frame(data, **said, columns=self.recipe.columns)
        return _read_again(as_interactions(data), said)

    def documents(self, data: Any, categorical: list[str] | None = None) -> Documents:
        """Read graded documents or a click log. A fitted model gives its own `categorical`."""
        recipe = self.recipe
        if isinstance(data, ClickLog | Events | Judgments):
            raise InputError(
                "A search model learns from features. Give documents, or for a ClickLog, "
                "log.to_documents(features)."
            )
        if categorical is None:
            categorical = listed(",".join(recipe.categorical or ()))
        if isinstance(data, Documents):
            return data.with_choice(FeatureChoice.of(recipe.features, recipe.ignore, categorical))
        columns = parse_columns(recipe.columns) | recipe.pick("weight")
        chosen: dict[str, Any] = recipe.pick("features", "ignore") | {
            "categorical": categorical,
            "columns": columns,
            # Other files name queries, and not searches.
            "by_search": not recipe.pick("from_", "truth"),
        }
        if paths := paths_in(data):
            others = recipe.pick("events", "feature_names", "encoding")
            return readers.read_documents(paths, **chosen, **others)
        if self.kind_of(data) is DataKind.CLICKS:
            return clicked_documents(data, **chosen, events=recipe.events)
        del chosen["by_search"]
        return Documents.from_frame(data, **chosen)

    def validation(self, data: Any, training: Documents) -> Documents | None:
        """Read --valid. A log shares the training log's file of features, and its queries go."""
        valid = self.recipe.valid
        if valid is None:
            return None
        if self.kind_of(valid) is not DataKind.CLICKS:
            return Inputs(replace(self.recipe, events=None, weight=None)).documents(valid)
        features = [path for path in paths_in(data) if not self.holds_clicks([path])]
        shares = paths_in(valid) and len(features) < len(paths_in(data))
        held = self.documents([valid, *features] if shares else valid)
        unseen = training.queries.find(held.queries) < 0
        if not unseen.all():
            shared = counted(int((~unseen).sum()), "query")
            warn(
                f"Not validating on {shared} that training has too, since a model can learn those "
                "by heart. rankwise split holds out whole queries."
            )
        return held.take(np.flatnonzero(unseen)) if unseen.any() else None

    def items(self, log: Any = None) -> Items | None:
        """Read --items, and whatever was posted to a store that is part of the log.

        Those of --drop-items go, or --new-items would bring them back.
        """
        items = with_posted_items(self._all_items(), paths_in(log))
        dropped = Reading.of(**self.recipe.pick("drop_items")).drop_items
        if items is None or not dropped:
            return items
        return items.aligned(items.ids.take(np.flatnonzero(~items.ids.text.is_in(dropped))))

    def _all_items(self) -> Items | None:
        items = self.recipe.items
        if items is None or isinstance(items, Items):
            return items
        said = self.recipe.pick("distance", "group", "text", "encoder", "parent", "columns")
        if paths_in(items):
            return readers.read_items(items, **said, encoding=self.recipe.encoding)
        return Items.from_frame(items, **said)

    def run(self, run: Any) -> Run:
        """--columns is for the data, and not for a run beside it."""
        return (
            readers.read_run(run, encoding=self.recipe.encoding) if paths_in(run) else as_run(run)
        )

    def whole_truth(self) -> dict[str, Any]:
        """Return any judgments of --truth, as arguments of `Forecaster.fit`."""
        truth = self.recipe.truth
        if truth is None:
            return {}
        if paths_in(truth):
            truth = readers.read_judgments(truth, encoding=self.recipe.encoding)
        return {"truth": truth}

    def holds_only_grades(self, data: Any) -> bool:
        """Whether graded rows have no features, and so can only judge a run."""
        if isinstance(data, Documents):
            return False
        if paths := paths_in(data):
            return self._files(paths[0]).holds_only_grades()
        return names_only_grades(to_polars(data).columns, parse_columns(self.recipe.columns))

    def truth(self, data: Any, kind: DataKind) -> dict[str, Any]:
        """Return what judges another system's run, as arguments of `Forecaster.fit`."""
        if isinstance(data, Events):
            return {"truth": self.interactions(data)}
        paths = paths_in(data)
        is_bare = kind is DataKind.CLICKS and (not paths or self._files(paths).holds_only_clicks())
        if is_bare or kind is DataKind.JUDGMENTS:
            return {"truth": self.judgments(data)}
        return {"data": self.documents(data)}

    def judgments(self, data: Any) -> Judgments:
        """Read grades, or a click log as its judgments."""
        recipe = self.recipe
        columns = parse_columns(recipe.columns) | recipe.pick("weight")
        if paths := paths_in(data):
            said = recipe.pick("min_rating", "events", "encoding")
            return readers.read_judgments(paths, columns=columns, **said)  # type: ignore[arg-type]
        if not isinstance(data, Judgments | ClickLog):
            if not is_click_log(to_polars(data).columns, columns):
                return Judgments.from_frame(data, min_rating=recipe.min_rating, columns=columns)
            data = ClickLog.from_frame(data, columns=columns, events=recipe.events)
        return as_judgments(data).at_least(recipe.min_rating)


def _read_again(data: Interactions, said: dict[str, Any]) -> Interactions:
    """Give rows that are already read the meaning that the recipe adds to their own."""
    own = {name: getattr(data.reading, name) for name in READING}
    wanted = Reading.of(**own | said)
    changed = [name for name in READING if getattr(wanted, name) != own[name]]
    if not changed:
        return data
    for name in changed:
        if own[name] not in (None, []) or (name == "weight" and wanted.weight != "count"):
            raise SettingError(
                f"These interactions were read with another {flag_of(name)}. Give the frame or "
                "the file, so that they can be read again."
            )
    if "min_rating" in changed and data.rating is None:
        raise no_use("min_rating", "for interactions with no ratings")
    reading = inferred_reading(data.events, replace(wanted, columns=data.reading.columns))
    return Interactions.of(data.events.read_as(reading))
