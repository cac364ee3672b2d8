"""The study's cells. Each is a module's own function, so that a cluster can run it."""

import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from rankwise.core.errors import RankwiseError, RankwiseWarning
from rankwise.data.catalogue.items import Items
from rankwise.data.log.interactions import Interactions
from rankwise.diversity import Diversified, paper
from rankwise.measures.catalogue import random_run
from rankwise.measures.distance import ild
from rankwise.reports.cells import Result
from rankwise.research.diversity_study.analysis import list_length
from rankwise.research.diversity_study.points import PLAIN, RANDOM, Baseline
from rankwise.sources import Recommender

NEAR = 0.1  # a gain that falls short by no more than this share counts as reached


class Curve(NamedTuple):
    """The gains to aim at, the headline's among them, and how many items to choose from."""

    gains: list[float]
    headline: float
    candidates: int


def fit_base(data: tuple[Interactions, Items], *, model: Recommender) -> Result:
    train, items = data
    return {"model": model.clone().fit(train, items=items)}


def trial(
    baseline: Baseline,
    *,
    name: str,
    method: str,
    rival: Recommender | None = None,
    curve: Curve | None = None,
) -> Result:
    """Trace one method's trade-off on the base model, or on a rival that is fitted here.

    With no `curve`, the lists are plain, random, or those of the paper's MMR. A method or rival
    that does not suit the data gives its reason as `problem`.
    """
    result: Result = {"points": [], "problem": None}
    points, model = result["points"], baseline.model
    with warnings.catch_warnings(action="ignore", category=RankwiseWarning):
        try:
            if rival is not None:
                model = rival.clone().fit(baseline.train, items=baseline.items)
            if rival is not None or method == PLAIN:
                points.append(baseline.measure(baseline.lists_of(model), name, PLAIN))
                result |= _about(model, baseline)
            if curve is not None:
                points += list(_traced(baseline, model, name, method, curve))
            elif method != PLAIN:
                points.append(_fixed(baseline, name, method))
        except RankwiseError as error:
            if rival is None and method == PLAIN:
                raise
            result["problem"] = str(error)
    return result


def _about(model: Recommender, baseline: Baseline) -> Result:
    """The settings that the model ended with, and its row of the paper's Table 1."""
    long_lists = model.rank(n=list_length(baseline.items), users=baseline.truth.queries)
    summary = model.summary()
    settings = summary["settings"] | summary.get("chosen", {})
    return {
        "settings": {k: v for k, v in settings.items() if k != "threads" and v is not None},
        "long_ild": float(np.nanmean(ild(long_lists, baseline.items, threads=model.threads))),
    }


def _fixed(baseline: Baseline, name: str, method: str) -> dict[str, Any]:
    if method == RANDOM:
        run = random_run(baseline.truth.queries, baseline.items.ids, baseline.n, baseline.seed)
        return baseline.measure(run, RANDOM, RANDOM, by_user=False)
    candidates = paper.CANDIDATES_PER_PLACE * baseline.n
    chosen: dict[str, Any] = {"strength": paper.MMR_STRENGTH, "candidates": candidates}
    varied = Diversified.around(baseline.model, method, baseline.items, n=baseline.n, **chosen)
    return baseline.measure(baseline.lists_of(varied), name, method) | chosen


def _traced(
    baseline: Baseline, model: Recommender, name: str, method: str, curve: Curve
) -> Iterator[dict[str, Any]]:
    """Aim at each gain in turn. After a miss, only the headline's is still worth trying."""
    ahead, reached = 0.0, True
    if model is not baseline.model:
        ahead = baseline.diversity_of(model) - baseline.diversity_of(baseline.model)
    for target in curve.gains:
        wanted, is_headline = target - ahead, target == curve.headline
        if not is_headline and (not reached or wanted <= 0):
            continue
        goal: dict[str, Any] = {"gain": wanted} if wanted > 0 else {"strength": 0.0}
        goal |= {"n": baseline.n, "candidates": curve.candidates, "gain_of": baseline.gain_of}
        varied = Diversified.around(model, method, baseline.items, **goal)
        reached = bool((varied.gain_ or 0) >= wanted - NEAR * target)
        yield baseline.measure(baseline.lists_of(varied), name, method, by_user=is_headline) | {
            "target": target,
            "reached": reached,
            "gain": max(wanted, 0.0),
            "strength": float(varied.strength_),
            "scale": varied.scale_,
            "candidates": curve.candidates if varied.record.is_adjustable else None,
        }
