"""What `rankwise train` does with its flags. All are checked before any data is read."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from rankwise.cli.inputs import Inputs, refuse_flags
from rankwise.core.errors import InputError, SettingError, require_choice
from rankwise.core.progress import note
from rankwise.data.interactions import Interactions
from rankwise.data.items import Items
from rankwise.diversity import Diversified, paper
from rankwise.forecast import Forecaster
from rankwise.formats.loading import holds_model, load
from rankwise.formats.names import MODEL_NAMES, model_named, parse_settings
from rankwise.io import readers
from rankwise.io.atomic import check_output
from rankwise.model.base import Model
from rankwise.rankers import Ranker
from rankwise.recommenders import Recommender
from rankwise.tuning import hyperband, tune

M = TypeVar("M", Ranker, Recommender)

_FORECASTER = "forecaster."


@dataclass(frozen=True, kw_only=True)
class Training:
    data: list[Path]
    out: Path
    model: str | None
    source: Path | None
    settings: list[str]
    preset: str | None
    valid: Path | None
    min_rating: float | None
    weight: str | None
    items: Path | None
    distance: str
    group: str | None
    diversity: str | None
    aim: dict[str, Any]
    forecast: list[str]
    forecaster: str | None
    tune: bool
    trials: int | None
    minutes: float | None
    inputs: Inputs
    cluster: str | None
    seed: int
    threads: int | None

    def run(self) -> None:
        files = [*self.data, self.source, self.valid, self.items, self.inputs.feature_names]
        check_output(self.out, filter(None, files))
        self._check_flags()
        if self.source is not None:
            fitted: Model = self._forecast_for(self.source)
        elif isinstance(model := self._named_model(), Ranker):
            fitted = self._fit_ranker(model)
        else:
            fitted = self._fit_recommender(model)
        fitted.save(self.out)
        if self.tune:
            self._journal.unlink(missing_ok=True)
        note(f"Wrote {self.out}.")

    def _check_flags(self) -> None:
        if (self.model is None) == (self.source is None):
            names = ", ".join(MODEL_NAMES)
            raise SettingError(f"Give either --model, one of {names}, or --from with --forecast.")
        if self.preset is not None:
            require_choice("preset", self.preset, ["paper", "thesis"])
        if self.preset == "paper" and self.model != "rankals":
            raise SettingError("The paper's preset is for --model rankals.")
        if self.diversity is None:
            refuse_flags("without --diversity", **self.aim)
        elif self.items is None:
            raise InputError("Diverse lists need the items' tags or vectors: add --items.")
        if not self.forecast:
            refuse_flags("without --forecast", forecaster=self.forecaster, from_=self.source)
            if self.preset == "thesis" or self._settings[1]:
                raise SettingError("A forecaster's settings need a forecaster: add --forecast.")
        self._with_forecaster(None)

    @cached_property
    def _settings(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """The model's settings, and the forecaster's."""
        given = parse_settings(self.settings)
        own = {key: value for key, value in given.items() if not key.startswith(_FORECASTER)}
        return own, {k.removeprefix(_FORECASTER): v for k, v in given.items() if k not in own}

    @property
    def _shared(self) -> dict[str, Any]:
        return {"seed": self.seed, "threads": self.threads}

    @property
    def _journal(self) -> Path:
        return self.out.with_name(f".{self.out.name}.tuning")

    @property
    def _search(self) -> dict[str, Any]:
        if not self.tune:
            return {}
        usual = hyperband.USUAL_TRIALS if self.minutes is None else None
        trials = usual if self.trials is None else self.trials
        return {"trials": trials, "minutes": self.minutes, "journal": self._journal}

    def _named_model(self) -> Ranker | Recommender:
        preset = paper.RANKALS if self.preset == "paper" else {}
        return model_named(self.model or "", self._shared | preset | self._settings[0])

    def _with_forecaster(self, model: Model | None, *, prefit: bool = False) -> Forecaster:
        given = self._settings[1]
        own = {key: given[key] for key in Forecaster.setting_names() if key in given}
        chosen: dict[str, Any] = {
            "model": model,
            "measures": self.forecast or ["ndcg@10"],
            "method": self.forecaster or "blend",
            "method_settings": {key: given[key] for key in given.keys() - own} or None,
            "preset": "thesis" if self.preset == "thesis" else None,
            "prefit": prefit,
        }
        return Forecaster(**self._shared | chosen | own)

    def _tuned(self, model: M, data: Any, **others: Any) -> M:
        if not self.tune:
            return model
        return tune(model, data, fixed=list(self._settings[0]), **others, **self._search)

    def _fit_ranker(self, model: Ranker) -> Model:
        likes = {"min_rating": self.min_rating, "weight": self.weight, "items": self.items}
        refuse_flags("for a search model", diversity=self.diversity, cluster=self.cluster, **likes)
        documents = self.inputs.documents(self.data)
        valid = None if self.valid is None else self.inputs.documents(self.valid)
        model = self._tuned(model, documents, valid=valid)
        if not self.forecast:
            return model.fit(documents, valid=valid)
        return self._with_forecaster(model).fit(documents, valid=valid, **self._search)

    def _fit_recommender(self, model: Recommender) -> Model:
        refuse_flags("for a recommender", features=self.inputs.features, ignore=self.inputs.ignore)
        if not self.tune and self.aim["budget"] is None:
            refuse_flags("for a recommender without --tune or --budget", valid=self.valid)
        if self.diversity is not None:
            model = Diversified(model, self.diversity, **self._shared, **self._diversity_settings())
        items = self.inputs.items(self.items, self.distance, self.group)
        valid = None if self.valid is None else self._interactions([self.valid])
        spent: dict[str, Any] = {"valid": valid} if self.aim["budget"] is not None else {}
        if self.cluster is not None:
            return self._fit_on_cluster(self.cluster, model, items, spent)
        data = self._interactions(self.data)
        data = paper.as_in_the_paper(data, items) if self.preset == "paper" else data
        model = self._tuned(model, data, valid=valid, items=items)
        if not self.forecast:
            return model.fit(data, items=items, **spent)
        return self._with_forecaster(model).fit(data, items=items, **spent, **self._search)

    def _fit_on_cluster(
        self, address: str, model: Recommender, items: Items | None, spent: dict[str, Any]
    ) -> Model:
        from rankwise.cluster import Cluster

        refuse_flags("on a cluster", tune=self.tune, forecast=self.forecast, preset=self.preset)
        with Cluster(address, threads=self.threads) as cluster:
            return cluster.fit(
                model,
                self.data,
                items=items,
                min_rating=self.min_rating,
                weight=self.weight,
                scratch=self.out.parent,
                **self.inputs.text,
                **spent,
            )

    def _diversity_settings(self) -> dict[str, Any]:
        chosen = {name: value for name, value in self.aim.items() if value is not None}
        if self.preset == "paper":
            chosen.setdefault("candidates", paper.CANDIDATES_PER_PLACE * chosen.get("n", 20))
            if self.diversity == "mmr" and not chosen.keys() & {"gain", "budget"}:
                chosen.setdefault("strength", paper.MMR_STRENGTH)
        return chosen

    def _interactions(self, paths: list[Path]) -> Interactions:
        return readers.read_interactions(
            paths, min_rating=self.min_rating, weight=self.weight, **self.inputs.text
        )

    def _forecast_for(self, source: Path) -> Forecaster:
        unused = {"diversity": self.diversity, "items": self.items, "cluster": self.cluster}
        refuse_flags("with --from", set=list(self._settings[0]), valid=self.valid, **unused)
        if not holds_model(source):
            return self._forecast_for_run(source)
        loaded = load(source, threads=self.threads)
        model = loaded.model_ if isinstance(loaded, Forecaster) else loaded
        if model is None:
            raise SettingError(f"{source} holds no ranker. Give --from that system's run instead.")
        data: Any
        if not isinstance(model, Recommender):
            refuse_flags("for a search model", min_rating=self.min_rating, weight=self.weight)
            data = self.inputs.documents(self.data)
        elif self.min_rating is None and self.weight is None:
            data = self.inputs.events(self.data, model)
        else:
            data = self._interactions(self.data)
        return self._with_forecaster(model, prefit=True).fit(data, **self._search)

    def _forecast_for_run(self, path: Path) -> Forecaster:
        refuse_flags("for a run", weight=self.weight)
        forecaster, text = self._with_forecaster(None), self.inputs.text
        run = readers.read_run(path, encoding=self.inputs.encoding)
        if readers.holds_documents(self.data[0], **text):
            refuse_flags("with graded documents", min_rating=self.min_rating)
            return forecaster.fit(self.inputs.documents(self.data), run=run, **self._search)
        if self.data[1:]:
            raise InputError("Give a run's judgments as one file.")
        truth = readers.read_judgments(self.data[0], min_rating=self.min_rating, **text)
        return forecaster.fit(run=run, truth=truth, **self._search)
