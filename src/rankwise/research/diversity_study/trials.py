"""The study's cells. Each is a module's own function, so that a cluster can run it."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from rankwise.core.errors import RankwiseError, RankwiseWarning
from rankwise.data.catalogue.items import Items
from rankwise.data.log.interactions import Interactions
from rankwise.diversity import Diversified, paper
from rankwise.measures.catalogue import random_run
from rankwise.measures.distance import ild
from rankwise.reports.cells import Result
from rankwise.research.diversity_study.analysis import analyse, list_length
from rankwise.research.diversity_study.points import PLAIN, RANDOM, Baseline
from rankwise.sources import Recommender

NEAR = 0.1  # a gain that falls short by no more than this share counts as reached


def fit_base(data: tuple[Interactions, Items], *, model: Recommender) -> Result:
    train, items = data
    return {"model": model.clone().fit(train, items=items)}


def analyse_terms(items: Items, *, seed: int) -> Result:
    return analyse(items, seed)


def trial(
    baseline: Baseline,
    *,
    name: str,
    method: str,
    rival: Recommender | None = None,
    gains: Sequence[float] = (),
    headline: float = 0,
    candidates: int = 0,
) -> Result:
    """Trace one method's trade-off on the base model, or on a rival that is fitted here.

    With no `gains`, the lists are plain, random, or those of the paper's MMR. A method or rival
    that does not suit the data gives its reason as `problem`.
    """
    result: Result = {"points": [], "problem": None}
    with warnings.catch_warnings(action="ignore", category=RankwiseWarning):
        try:
            model = (
                baseline.model
                if rival is None
                else rival.clone().fit(baseline.train, items=baseline.items)
            )
            if rival is not None or method == PLAIN:
                plain = baseline.lists_of(model)
                result["points"].append(
                    baseline.measure(plain, by_user=True, model=name, method=PLAIN)
                )
                result |= _about(model, baseline)
            if gains:
                result["points"] += _curve(
                    baseline, model, name, method, gains, headline, candidates
                )
            elif method != PLAIN:
                result["points"].append(_fixed(baseline, name, method))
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
        return baseline.measure(run, by_user=False, model=RANDOM, method=RANDOM)
    chosen: dict[str, Any] = {
        "strength": paper.MMR_STRENGTH,
        "candidates": paper.CANDIDATES_PER_PLACE * baseline.n,
    }
    varied = Diversified.around(baseline.model, method, baseline.items, n=baseline.n, **chosen)
    return baseline.measure(
        baseline.lists_of(varied), by_user=True, model=name, method=method, **chosen
    )


def _curve(
    baseline: Baseline,
    model: Recommender,
    name: str,
    method: str,
    targets: Sequence[float],
    headline: float,
    candidates: int,
) -> list[dict[str, Any]]:
    """Aim at each gain in turn. After a miss, only the headline's is still worth trying."""
    ahead = 0.0
    if model is not baseline.model:
        ahead = baseline.diversity_of(model) - baseline.diversity_of(baseline.model)
    points: list[dict[str, Any]] = []
    for target in targets:
        wanted, missed = target - ahead, bool(points) and not points[-1]["reached"]
        if target != headline and (missed or wanted <= 0):
            continue
        size: dict[str, Any] = {"gain": wanted} if wanted > 0 else {"strength": 0.0}
        varied = Diversified.around(
            model,
            method,
            baseline.items,
            n=baseline.n,
            candidates=candidates,
            gain_of=baseline.gain_of,
            **size,
        )
        point = baseline.measure(
            baseline.lists_of(varied),
            by_user=target == headline,
            model=name,
            method=method,
            target=target,
            reached=bool((varied.gain_ or 0) >= wanted - NEAR * target),
            gain=max(wanted, 0.0),
            strength=float(varied.strength_),
            scale=varied.scale_,
            candidates=candidates if varied.record.is_adjustable else None,
        )
        points.append(point)
    return points
