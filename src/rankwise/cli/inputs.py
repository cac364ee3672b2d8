"""Reading a command's files as its flags say."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import rankwise as rw
from rankwise.cli.options import refuse_flags
from rankwise.core.errors import InputError, SettingError
from rankwise.data.catalogue.items import Items
from rankwise.data.ids import Ids
from rankwise.data.rule_table import BOOSTS, FILTER, PINS
from rankwise.data.run import Run
from rankwise.data.search.documents import Documents
from rankwise.data.search.features import Features
from rankwise.formats.loading import load, ranking_model
from rankwise.io import readers
from rankwise.pipeline.pipeline import Pipeline, pipeline_of


def load_pipeline(path: Path, threads: int | None, *, mapped: bool = False) -> Pipeline[Any]:
    """Open a model file for its lists, without any forecaster."""
    return pipeline_of(ranking_model(load(path, threads=threads, mapped=mapped)))


def load_forecaster(path: Path, threads: int | None) -> "rw.Forecaster":
    """Open a model file that holds a forecaster."""
    forecaster = load(path, threads=threads)
    if not isinstance(forecaster, rw.Forecaster):
        raise SettingError(
            f"{path} holds no forecaster. Train with --forecast ndcg@10, or add one with: "
            f"rankwise train DATA --from {path} --forecast ndcg@10 --out NEW_MODEL"
        )
    return forecaster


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
            return rw.read_queries(paths, **self.text)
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

    def run(self, path: Path | None) -> Run | None:
        """Read a run that a flag names. --columns is for DATA, and not for it."""
        return None if path is None else readers.read_run(path, encoding=self.encoding)

    def runs(self, paths: Sequence[Path] | None) -> list[Run]:
        return [readers.read_run(path, encoding=self.encoding) for path in paths or []]


@dataclass(frozen=True)
class RuleFlags:
    """The rules that `rank`, `similar` and `forecast` share."""

    only: Path | None
    exclude: Path | None
    exclude_tags: list[str] | None
    max_per_group: int | None
    min_distance: float | None
    boost: Path | None
    pin: Path | None

    @property
    def files(self) -> list[Path | None]:
        return [self.only, self.exclude, self.boost, self.pin]

    def read(self, inputs: Inputs) -> dict[str, Any]:
        """Return the rules that were given, as the arguments of `rank`."""
        given = {name: value for name, value in vars(self).items() if value not in (None, [])}
        kinds = {"only": FILTER, "exclude": FILTER, "boost": BOOSTS, "pin": PINS}
        return {
            name: readers.read_rule(value, kinds[name], **inputs.text) if name in kinds else value
            for name, value in given.items()
        }
