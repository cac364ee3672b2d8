"""One set of lists, measured against the base model's plain ones."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from rankwise.core.types import Doubles
from rankwise.data.catalogue.items import Items
from rankwise.data.ids import Ids
from rankwise.data.judgments import Judgments
from rankwise.data.log.interactions import Interactions
from rankwise.data.run import Run
from rankwise.data.splits import sample_rows
from rankwise.diversity import METHODS
from rankwise.diversity.search import LISTS_FOR_A_GAIN
from rankwise.measures.distance import ild
from rankwise.measures.diversity import per_list
from rankwise.measures.evaluation import evaluate
from rankwise.measures.ild_variance import ild_variance
from rankwise.measures.measure import Measure
from rankwise.pipeline.users import UserCandidates
from rankwise.research.diversity_study.examples import tag_spread
from rankwise.sources import Recommender

PLAIN, RANDOM = "plain", "random"
EXAMPLE_QUANTILES = (0.1, 0.5, 0.9)
STATISTICS = ["value", "difference", "low", "high", "p", "gain", "lose", "level", "sd_from_random"]


class MeasureNames(NamedTuple):
    """The study's measures, for lists of one length."""

    ndcg: str
    precision: str
    recall: str
    ild: str
    top_ild: str
    eild: str
    flat_epd: str
    epd: str
    coverage: str
    gini: str
    novelty: str

    @staticmethod
    def at(n: int) -> "MeasureNames":
        first = [f"{name}@{n}" for name in ("ndcg", "p", "recall", "ild")]
        rest = ("eild", "epd(discount=none)", "epd", "coverage", "gini", "novelty")
        return MeasureNames._make([*first, f"ild@{5 if n > 5 else 2}", *(f"{m}@{n}" for m in rest)])


def heading(measure: str) -> str:
    """Spell a measure as a report does.

    >>> heading("ndcg@20"), heading("ild@5")
    ('nDCG@20', 'ILD@5')
    """
    return Measure.parse(measure).heading


@dataclass(frozen=True, eq=False)
class Point:
    """A model, a method and its strength, and how their lists measured."""

    model: str
    method: str
    measures: dict[str, dict[str, float | None]]  # each measure's STATISTICS
    variance: Doubles  # of mean ILD: the full and the reduced estimate
    lists: list[list[Any]]  # the example users' items
    ndcg: Doubles  # these two are for each user, and are kept only for the headline
    ild: Doubles
    target: float | None = None  # the gain asked for, above the base model's plain lists
    reached: bool = True
    gain: float | None = None  # the gain above this model's own plain lists
    strength: float | None = None
    scale: float | None = None
    candidates: int | None = None

    @property
    def name(self) -> str:
        if self.method == RANDOM:
            return "random lists"
        if self.method == PLAIN:
            return f"{self.model}, plain"
        fixed = f" at {self.strength:g} over {self.candidates}" if self.target is None else ""
        return f"{self.model} + {self.method}{fixed}"

    @property
    def stage(self) -> str:
        """Where its method does its work, which decides what serving it takes."""
        return METHODS[self.method].works_in

    def get(self, measure: str, statistic: str = "value") -> float:
        found = self.measures[measure].get(statistic)
        return np.nan if found is None else found


@dataclass(frozen=True, eq=False)
class Baseline:
    """The split, and the fitted base model whose plain lists all others are compared with."""

    train: Interactions
    truth: Judgments
    items: Items
    model: Recommender
    n: int
    seed: int
    gain_of: str

    @cached_property
    def plain(self) -> Run:
        return self.lists_of(self.model)

    @cached_property
    def examples(self) -> Ids:
        """Users whose plain lists are narrow, typical and varied. No method has a say in them."""
        values = ild(self.plain, self.items, threads=self.model.threads)
        order = np.argsort(values, kind="stable")[: np.count_nonzero(~np.isnan(values))]
        rows = [order[int(share * len(order))] for share in EXAMPLE_QUANTILES if len(order)]
        return self.plain.queries.take(np.array(list(dict.fromkeys(rows)), np.int64))

    def lists_of(self, model: Recommender) -> Run:
        return model.rank(n=self.n, users=self.truth.queries)

    def diversity_of(self, model: Recommender) -> float:
        """Return the mean of `gain_of` over training's users, as a search for a gain sees it."""
        stage = model.pipeline_.stage
        rows = sample_rows(np.arange(len(stage.histories)), LISTS_FOR_A_GAIN, model.seed)
        users = UserCandidates(stage, stage.histories.take(rows), model.threads)
        run = model.pipeline_.lists(users, self.n, None, model.threads)
        return float(np.nanmean(per_list(self.gain_of, run, self.items, threads=model.threads)))

    def measure(self, run: Run, model: str, method: str, *, by_user: bool = True) -> dict[str, Any]:
        """Return the fields of a `Point`, in a form that a cell can keep."""
        names = MeasureNames.at(self.n)
        comparison = evaluate(
            self.truth,
            {"plain": self.plain, "run": run},
            list(dict.fromkeys([*names, self.gain_of])),
            items=self.items,
            history=self.train,
            seed=self.seed,
            threads=self.model.threads,
        )
        rows = comparison.to_frame().filter(run="run").iter_rows(named=True)
        measures = {row["measure"]: {key: row[key] for key in STATISTICS} for row in rows}
        measures |= {key: {"value": value} for key, value in tag_spread(run, self.items).items()}
        values = comparison.runs["run"].values[: None if by_user else 0]
        return {
            "model": model,
            "method": method,
            "measures": measures,
            "variance": np.array(ild_variance(run, self.items)[1:]),
            "lists": [run[user] for user in self.examples.to_list()],
            "ndcg": values[:, names.index(names.ndcg)].copy(),
            "ild": values[:, names.index(names.ild)].copy(),
        }
