"""Reading a command's files as its flags say."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from rankwise.core.errors import InputError
from rankwise.data.catalogue.items import Items
from rankwise.data.ids import Ids
from rankwise.data.search.documents import Documents
from rankwise.data.search.features import Features
from rankwise.io import readers
from rankwise.pipeline.pipeline import Pipeline
from rankwise.recipe.declaring import no_use


@dataclass(frozen=True)
class Inputs:
    """The flags that apply to every file of one command."""

    columns: str | None = None
    encoding: str | None = None
    features: str | None = None
    ignore: str | None = None
    feature_names: Path | None = None

    @property
    def text(self) -> dict[str, Any]:
        return {"columns": self.columns, "encoding": self.encoding}

    def documents(self, paths: Path | Sequence[Path], known: Features | None = None) -> Documents:
        """Read documents or click logs. `known` is the features of the model that they are for."""
        return readers.read_documents(
            paths,
            features=self.features,
            ignore=self.ignore,
            categorical=None if known is None else known.categorical,
            feature_names=self.feature_names,
            **self.text,
        )

    def request_data(
        self, paths: Sequence[Path] | None, pipeline: Pipeline[Any], *, has_run: bool = False
    ) -> Any:
        """Read what a request brings: new events, documents, or another system's run."""
        stage = pipeline.stage
        if not paths:
            return None
        if stage.serves == "users":
            return readers.read_new_events(paths, stage.reading, **self.text)
        if stage.serves == "queries":
            from rankwise.text.reading import read_queries

            return read_queries(paths, **self.text)
        if stage.serves == "documents" or has_run:
            return self.documents(paths, stage.features)
        if paths[1:]:
            raise InputError("This model forecasts one run. Beside feature files, give --run RUN.")
        return readers.read_run(paths[0], **self.text)

    def items(
        self, path: Path | None, distance: str, group: str | None = None, like: Items | None = None
    ) -> Items | None:
        """Read items. Those for a trained model are read `like` its own."""
        if path is None:
            refuse_flags("without --items", group=group)
            return None
        return readers.read_items(path, distance=distance, group=group, like=like, **self.text)

    def items_for(
        self,
        pipeline: Pipeline[Any],
        path: Path | None,
        distance: str,
        group: str | None = None,
        value: str | None = None,
    ) -> Any:
        """Read items to add to a trained model. For search from text they are documents."""
        stage = pipeline.stage
        if path is None or stage.serves != "queries":
            named = ",".join(filter(None, [self.columns, value and f"amount={value}"]))
            return replace(self, columns=named or None).items(path, distance, group, stage.items)
        from rankwise.text.reading import read_corpus

        return read_corpus(
            path, stage.retriever.index.layout, group=group or stage.group, **self.text
        )

    def ids(self, path: Path | None, role: str) -> Ids | None:
        return None if path is None else readers.read_ids(path, role, **self.text)


def refuse_flags(situation: str, **flags: Any) -> None:
    """Refuse any of these flags that was given, since ignoring it would mislead."""
    for name, value in flags.items():
        if value is not None and value is not False and value != []:
            raise no_use(name, situation)
