"""The study's cells. Each is a module's own function, so that a cluster can run it."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from rankwise.core.errors import RankwiseError, RankwiseWarning
from rankwise.data.interactions import Interactions
from rankwise.data.items import Items
from rankwise.diversity import REGULARISERS, Diversified, paper
from rankwise.measures.catalogue import random_run
from rankwise.measures.distance import ild
from rankwise.recommenders import Recommender
from rankwise.studies.cells import Result
from rankwise.studies.diversity.analysis import analyse, list_length
from rankwise.studies.diversity.points import PLAIN, RANDOM, Bench

NEAR = 0.1  # a gain that falls short by no more than this share counts as reached


def fit_base(data: tuple[Interactions, Items], *, model: Recommender) -> Result:
    train, items = data
    return {"model": model.clone().fit(train, items=items)}


def analyse_terms(items: Items, *, seed: int) -> Result:
    return analyse(items, seed)


def trial(
    bench: Bench,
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
                bench.model if rival is None else rival.clone().fit(bench.train, items=bench.items)
            )
            if rival is not None or method == PLAIN:
                plain = bench.lists_of(model)
                result["points"].append(
                    bench.measure(plain, by_user=True, model=name, method=PLAIN)
                )
                result |= _about(model, bench)
            if gains:
                result["points"] += _curve(bench, model, name, method, gains, headline, candidates)
            elif method != PLAIN:
                result["points"].append(_fixed(bench, name, method))
        except RankwiseError as error:
            if rival is None and method == PLAIN:
                raise
            result["problem"] = str(error)
    return result


def _about(model: Recommender, bench: Bench) -> Result:
    """The settings that the model ended with, and its row of the paper's Table 1."""
    long_lists = model.rank(n=list_length(bench.items), users=bench.truth.queries)
    summary = model.summary()
    settings = summary["settings"] | summary.get("chosen", {})
    return {
        "settings": {k: v for k, v in settings.items() if k != "threads" and v is not None},
        "long_ild": float(np.nanmean(ild(long_lists, bench.items, threads=model.threads))),
    }


def _fixed(bench: Bench, name: str, method: str) -> dict[str, Any]:
    if method == RANDOM:
        run = random_run(bench.truth.queries, bench.items.ids, bench.n, bench.seed)
        return bench.measure(run, by_user=False, model=RANDOM, method=RANDOM)
    chosen: dict[str, Any] = {
        "strength": paper.MMR_STRENGTH,
        "candidates": paper.CANDIDATES_PER_PLACE * bench.n,
    }
    varied = Diversified.around(bench.model, method, bench.items, n=bench.n, **chosen)
    return bench.measure(bench.lists_of(varied), by_user=True, model=name, method=method, **chosen)


def _curve(
    bench: Bench,
    model: Recommender,
    name: str,
    method: str,
    targets: Sequence[float],
    headline: float,
    candidates: int,
) -> list[dict[str, Any]]:
    """Aim at each ILD in turn. After a miss, only the headline's is still worth trying."""
    ahead = 0.0 if model is bench.model else bench.mean_ild(model) - bench.mean_ild(bench.model)
    points: list[dict[str, Any]] = []
    for target in targets:
        wanted, missed = target - ahead, bool(points) and not points[-1]["reached"]
        if target != headline and (missed or wanted <= 0):
            continue
        size: dict[str, Any] = {"gain": wanted} if wanted > 0 else {"strength": 0.0}
        varied = Diversified.around(
            model, method, bench.items, n=bench.n, candidates=candidates, **size
        )
        point = bench.measure(
            bench.lists_of(varied),
            by_user=target == headline,
            model=name,
            method=method,
            target=target,
            reached=bool((varied.gain_ or 0) >= wanted - NEAR * target),
            gain=varied.gain_,
            strength=float(varied.strength_),
            candidates=None if method in REGULARISERS else candidates,
        )
        points.append(point)
    return points
