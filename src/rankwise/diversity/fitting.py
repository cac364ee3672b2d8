"""Making any pipeline diverse: a recommender's, a search model's, or that of a run."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rankwise.core.errors import InputError
from rankwise.core.progress import note
from rankwise.data.catalogue.distances import Space
from rankwise.data.judgments import Judgments
from rankwise.data.splits import sample_rows
from rankwise.diversity.adjusting import AdjustableDiversity
from rankwise.diversity.goal import DiversityGoal
from rankwise.diversity.method import DiversityMethod, Variants
from rankwise.diversity.search import (
    LISTS_FOR_A_BUDGET,
    LISTS_FOR_A_GAIN,
    SearchResult,
    StrengthSearch,
)
from rankwise.pipeline.candidates import Candidates
from rankwise.pipeline.pipeline import Pipeline
from rankwise.tasks.training import TrainingSet

_LISTS_FOR_A_COPY = 100  # which has nothing to find, and whose gain nobody sees


@dataclass(frozen=True)
class DiversityFit:
    """One method on one plain pipeline, ready to try strengths on a sample of its queries."""

    variants: Variants
    search: StrengthSearch

    @staticmethod
    def of(
        method: DiversityMethod,
        goal: DiversityGoal,
        plain: Pipeline[Any],
        candidates: Candidates,
        *,
        truth: Judgments | None = None,
        training: TrainingSet | None = None,
        threads: int | None = None,
    ) -> "DiversityFit":
        """Sample the queries, and prepare all that the strengths share.

        Args:
            method, goal: How to make the lists diverse, and how much.
            plain: The pipeline to make diverse.
            candidates: Its candidates for the queries to sample from.
            truth: Where a budget will be spent. Only the queries that it judges are sampled.
            training: What a recommender was trained on.
            threads: The most threads to use.
        """
        rows, most = np.arange(len(candidates.queries)), LISTS_FOR_A_GAIN
        if training is not None and training.is_inner and goal.strength is not None and goal.scale:
            most = _LISTS_FOR_A_COPY
        if truth is not None and goal.budget is not None:
            rows, most = rows[truth.queries.find(candidates.queries) >= 0], LISTS_FOR_A_BUDGET
            if not len(rows):
                raise InputError(
                    "The held-out data judges none of the lists' queries. Check that the ids match."
                )
        sample = candidates.take(sample_rows(rows, most, training.seed if training else 0))
        variants = method.variants(replace(plain, n=goal.n), sample, goal, training, threads)
        previous = None if training is None else training.previous
        last = previous.strengths.get(method.name, 0) if previous else 0
        start = last if 0 < last < method.most else variants.start
        lists = variants.plain, variants.lists_at
        search = StrengthSearch(method, goal, *lists, sample.space, start, threads)
        return DiversityFit(variants, search)

    def report(self, found: SearchResult) -> None:
        """Say what the search arrived at."""
        note(found.describe(self.search.method.name, self.search.goal, self.variants.scale))

    def pipeline_at(self, strength: float) -> Pipeline[Any]:
        """Return the diverse pipeline."""
        method, pipeline = self.search.method, self.variants.pipeline_at(float(strength))
        if not method.is_adjustable:
            return pipeline
        return replace(pipeline, diversity=AdjustableDiversity(method.name, float(strength)))


def require_some_tagged(space: Space) -> None:
    """Refuse items of which none has distances."""
    if not space.tagged.any():
        raise InputError(
            "None of the listed items has tags or a vector in --items. Check that the ids match."
        )
