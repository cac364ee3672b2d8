"""The flags of `rankwise train`, and what every kind of training makes of them."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from rankwise.cli.inputs import Inputs, refuse_flags
from rankwise.core.errors import InputError, SettingError, require_choice
from rankwise.data.log.interactions import Interactions
from rankwise.diversity import paper
from rankwise.formats.names import MODEL_NAMES, model_named, parse_settings
from rankwise.io import readers
from rankwise.rankers import Ranker
from rankwise.sources import Recommender
from rankwise.tuning import hyperband, tune

M = TypeVar("M", Ranker, Recommender)

_FORECASTER = "forecaster."


@dataclass(frozen=True, kw_only=True)
class TrainFlags:
    data: list[Path]
    out: Path
    model: str | None
    source: Path | None
    settings: list[str]
    preset: str | None
    valid: Path | None
    previous: Path | None
    min_rating: float | None
    weight: str | None
    hide: str | None
    horizon: str | None
    repeats: bool
    new_items: bool
    items: Path | None
    distance: str
    group: str | None
    diversity: str | None
    aim: dict[str, Any]
    forecast: list[str]
    forecaster: str | None
    beside: list[Path]
    route_to: Path | None
    tune: bool
    trials: int | None
    minutes: float | None
    inputs: Inputs
    monotone: list[str]
    cluster: str | None
    seed: int
    threads: int | None

    def check(self) -> None:
        if (self.model is None) == (self.source is None):
            names = ", ".join(MODEL_NAMES)
            raise SettingError(f"Give either --model, one of {names}, or --from with --forecast.")
        if self.preset is not None:
            require_choice("preset", self.preset, ["paper", "thesis"])
        if self.preset == "paper" and self.model != "rankals":
            raise SettingError("The paper's preset is for --model rankals.")
        if self.source is not None:
            refuse_flags("with --from", previous=self.previous, hide=self.hide, **self.task)
        if self.previous is not None:
            refuse_flags("with --previous", tune=self.tune, cluster=self.cluster)
        if self.diversity is None:
            refuse_flags("without --diversity", **self.aim)
        elif self.items is None:
            raise InputError("Diverse lists need the items' tags or vectors: add --items.")

    @property
    def input_files(self) -> list[Path]:
        """What --out may not be. It may be --previous, which the new model is meant to replace."""
        named = [*self.data, self.source, self.valid, self.items, self.inputs.feature_names]
        named += [*self.beside, self.route_to]
        return [path for path in named if path is not None]

    @cached_property
    def model_settings(self) -> dict[str, Any]:
        given = parse_settings(self.settings)
        return {key: value for key, value in given.items() if not key.startswith(_FORECASTER)}

    @cached_property
    def forecaster_settings(self) -> dict[str, Any]:
        return {
            key.removeprefix(_FORECASTER): value
            for key, value in parse_settings(self.settings).items()
            if key.startswith(_FORECASTER)
        }

    @property
    def task(self) -> dict[str, Any]:
        """What a recommender's lists are for."""
        return {"horizon": self.horizon, "repeats": self.repeats, "new_items": self.new_items}

    @property
    def shared(self) -> dict[str, Any]:
        return {"seed": self.seed, "threads": self.threads}

    @property
    def journal(self) -> Path:
        return self.out.with_name(f".{self.out.name}.tuning")

    @property
    def search(self) -> dict[str, Any]:
        if not self.tune:
            return {}
        usual = hyperband.USUAL_TRIALS if self.minutes is None else None
        trials = usual if self.trials is None else self.trials
        return {"trials": trials, "minutes": self.minutes, "journal": self.journal}

    def named_model(self) -> Ranker | Recommender:
        preset = paper.RANKALS if self.preset == "paper" else {}
        model = model_named(self.model or "", self.shared | preset | self.model_settings)
        if isinstance(model, Ranker):
            refuse_flags("for a search model", previous=self.previous, hide=self.hide, **self.task)
        return model.set_params(**{name: value for name, value in self.task.items() if value})

    def tuned(self, model: M, data: Any, **others: Any) -> M:
        if not self.tune:
            return model
        return tune(model, data, fixed=list(self.model_settings), **others, **self.search)

    def interactions(self, paths: list[Path]) -> Interactions:
        return readers.read_interactions(
            paths,
            min_rating=self.min_rating,
            weight=self.weight,
            events=self.inputs.event_weights,
            hide=self.hide,
            **self.inputs.text,
        )
