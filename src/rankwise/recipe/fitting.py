"""Fitting what a recipe describes: a recommender, a search ranker, or a forecaster for either."""

from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any, cast

from rankwise.core.errors import InputError, SettingError
from rankwise.data.catalogue.items import Items
from rankwise.data.log.charges import warn_of_charges
from rankwise.diversity import paper
from rankwise.forecast import Forecaster
from rankwise.formats.loading import ranking_model
from rankwise.io.readers import read_new_events
from rankwise.model.base import Model
from rankwise.pipeline.pipeline import pipeline_of
from rankwise.rankers import Ranker
from rankwise.recipe import building
from rankwise.recipe.comparison import compare_rankers, compare_recommenders
from rankwise.recipe.coverage import missing_from_documents, missing_from_log
from rankwise.recipe.declaring import DataKind
from rankwise.recipe.gate import Gate
from rankwise.recipe.inheriting import lost_to_a_baseline
from rankwise.recipe.inputs import READING, Inputs, paths_in
from rankwise.recipe.judging import with_card
from rankwise.recipe.settings import Recipe
from rankwise.recipe.text import compare_searches, fitted_search, new_judgments, text_training
from rankwise.sources import Recommender
from rankwise.tuning import hyperband, tune


@dataclass(frozen=True)
class Job:
    """One training.

    Attributes:
        recipe: Checked, with `previous` and `from_` opened where they are models.
        data: Paths, a frame or a noun.
        out: The model file to come, beside which a search keeps its journal.
    """

    recipe: Recipe
    data: Any
    kind: DataKind
    out: Path | None

    @cached_property
    def inputs(self) -> Inputs:
        return Inputs(self.recipe)

    @cached_property
    def items(self) -> Items | None:
        return self.inputs.items(self.data if self.kind is DataKind.LOG else None)

    @property
    def gate(self) -> Gate:
        """It compares models before their diversity, whose cost in accuracy is meant."""
        return Gate(bool(self.recipe.force))

    @property
    def journal(self) -> Path | None:
        return None if self.out is None else self.out.with_name(f".{self.out.name}.tuning")

    @property
    def search(self) -> dict[str, Any]:
        """The limits of each search of settings, if there are to be any."""
        recipe = self.recipe
        if not recipe.tune:
            return {}
        usual = hyperband.USUAL_TRIALS if recipe.minutes is None else None
        return {
            "trials": usual if recipe.trials is None else recipe.trials,
            "minutes": recipe.minutes,
            "journal": self.journal,
        }

    def fit(self) -> Model:
        if self.recipe.from_ is not None:
            return self._forecaster_for(self.recipe.from_)
        model = building.ranking_model(self.recipe)
        if self.recipe.forecast:
            building.forecaster(self.recipe, model)  # to refuse its settings before any reading
        if self.kind is DataKind.TEXT:
            return self._from_text(model)
        return self._recommender(model) if self.kind is DataKind.LOG else self._ranker(model)

    def _ranker(self, model: Ranker) -> Model:
        old: Any = self.recipe.previous
        if old and old.plain.serves != "documents":
            raise SettingError("The previous model is no search model. Train without --previous.")
        documents = self.inputs.documents(self.data)
        if old:
            self.gate.refuse(missing_from_documents(old.plain, documents))
        valid = self.inputs.validation(self.data, documents)
        model = self._tuned(model, documents, valid=valid)
        items = {} if self.recipe.diversity is None else {"items": self.items}
        fit = partial(self._fitted, data=documents, valid=valid, **items)
        fitted = with_card(model, fit, self.recipe, documents=documents, valid=valid)
        if old:
            new = cast(Ranker, fitted.plain)
            self.gate.judge(compare_rankers(old.plain, new, documents, valid))
        return fitted

    def _from_text(self, ranker: Ranker) -> Model:
        old: Any = self.recipe.previous
        if old and old.serves != "queries":
            raise SettingError("The previous model searches no text. Train without --previous.")
        data = text_training(self.data, self.recipe)
        if self.recipe.tune:
            ranker = self._tuned(ranker, data.examples, valid=data.valid_examples)
        fitted = fitted_search(ranker, data, self.recipe, self._fitted)
        if old:
            self.gate.judge(compare_searches(old, fitted, data))
        return fitted

    def _recommender(self, model: Recommender) -> Model:
        recipe, old = self.recipe, cast(Any, self.recipe.previous)
        others: dict[str, Any] = {}
        if old:
            model.taken_from(ranking_model(old))  # to refuse another kind before any reading
            if not lost_to_a_baseline(old):
                others["previous"] = ranking_model(old)
        items = others["items"] = self.items
        valid = None if recipe.valid is None else self.inputs.interactions(recipe.valid)
        valid = None if valid is None else valid.of_products(items)
        if recipe.budget is not None:
            others["valid"] = valid
        if recipe.cluster is not None:
            return self._on_cluster(model, **others)
        data = self.inputs.interactions(self.data).of_products(items)
        if data.time_problem and recipe.horizon is None and "model" in (recipe.inferred or ()):
            raise InputError(f"{data.time_problem} Or train without times: give --horizon none.")
        warn_of_charges(data, items)
        data = paper.as_in_the_paper(data, items) if recipe.preset == "paper" else data
        if old:
            self.gate.refuse(missing_from_log(pipeline_of(old).stage.histories, data))
        model = self._tuned(model, data, valid=valid, items=items)
        fitted = with_card(model, partial(self._fitted, data=data, **others), recipe)
        if old:
            self.gate.judge(compare_recommenders(old.plain, cast(Recommender, fitted.plain)))
        return fitted

    def _tuned(self, model: Any, data: Any, **others: Any) -> Any:
        if not self.recipe.tune:
            return model
        fixed = list(building.model_settings(self.recipe))
        return tune(model, data, fixed=fixed, **others, **self.search)

    def _fitted(self, model: Any, data: Any, **others: Any) -> Model:
        if self.recipe.forecast:
            forecaster = building.forecaster(self.recipe, model)
            return forecaster.fit(data, **others, **self.inputs.whole_truth(), **self.search)
        fitted: Model = model.fit(data, **others)
        return fitted

    def _on_cluster(self, model: Recommender, **others: Any) -> Model:
        from rankwise.cluster import Cluster
        from rankwise.cluster.training import trainable_part

        recipe = self.recipe
        if not paths_in(self.data):
            raise SettingError("A cluster reads the log from files. Give their paths.")
        trainable_part(model, has_valid=recipe.valid is not None)
        others |= recipe.pick(*READING) | self.inputs.text
        with Cluster(recipe.cluster, threads=recipe.threads) as cluster:
            scratch = None if self.out is None else self.out.parent
            fit = partial(cluster.fit, paths=paths_in(self.data), scratch=scratch, **others)
            return with_card(model, fit, recipe)

    def _forecaster_for(self, source: Any) -> Forecaster:
        recipe, inputs = self.recipe, self.inputs
        model = source if isinstance(source, Model) else None
        forecaster = building.forecaster(recipe, model, prefit=model is not None)
        if model is None:
            given = {"run": inputs.run(source), **inputs.truth(self.data, self.kind)}
        elif self.kind is DataKind.LOG:
            given = {"data": self._later_events(source)}
        elif self.kind is DataKind.TEXT:
            given = {"data": new_judgments(source, self.data, recipe)}
        else:
            given = {"data": inputs.documents(self.data, source.features_.categorical)}
        given |= inputs.whole_truth()
        beside = [inputs.run(run) for run in recipe.beside or ()]
        route_to = None if recipe.route_to is None else inputs.run(recipe.route_to)
        return forecaster.fit(**given, beside=beside, route_to=route_to, **self.search)

    def _later_events(self, model: Recommender) -> Any:
        """They are read as the model's training rows were, unless the recipe says otherwise."""
        if self.recipe.pick(*READING):
            return self.inputs.interactions(self.data)
        if paths := paths_in(self.data):
            return read_new_events(paths, model.pipeline_.stage.reading, **self.inputs.text)
        return self.data
