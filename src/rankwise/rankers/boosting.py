"""The one place that calls LightGBM."""

import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from rankwise.core.errors import MissingExtraError
from rankwise.core.progress import track
from rankwise.core.threads import thread_count
from rankwise.core.types import Array, Doubles, Offsets
from rankwise.data.search.sparse import is_sparse
from rankwise.rankers.trees import Trees

LONGEST_QUERY = 10_000  # LightGBM refuses a query with more rows

_CELLS_PER_THREAD = 100_000  # with fewer, a thread waits longer than it works
_NOISE = 1e-9  # a metric is summed across threads, so a smaller gain may be only rounding


class Examples(NamedTuple):
    """Feature rows and their targets. A ranking objective needs each query's `offsets` too.

    The trees add to `start`, another model's raw scores, where those are given. The columns in
    `categorical` hold the codes of categories.
    """

    values: Array
    target: Array
    offsets: Offsets | None = None
    weight: Array | None = None
    start: Doubles | None = None
    categorical: Sequence[int] = ()


class Boosted(NamedTuple):
    """The trees that were kept, and the loss that each column's splits removed."""

    trees: Trees
    gain: Doubles


def import_lightgbm() -> Any:
    """Return the lightgbm module, or say in one line which system library it lacks."""
    try:
        import lightgbm
    except OSError as error:
        remedy = "brew install libomp" if sys.platform == "darwin" else "install libgomp"
        cause = str(error).partition("\n")[0][:200]
        raise MissingExtraError(
            f"LightGBM cannot load, most likely for want of OpenMP: {remedy}. ({cause})"
        ) from error
    return lightgbm


def boost(
    train: Examples,
    parameters: Mapping[str, Any],
    *,
    rounds: int,
    valid: Examples | None = None,
    valid_loss: Callable[[Doubles], float] | None = None,
    patience: int = 50,
    seed: int = 0,
    threads: int | None = None,
    report: Callable[[int, float], None] | None = None,
) -> Boosted:
    """Grow trees with these LightGBM parameters, silently, and alike on any number of threads.

    With `valid`, stop after `patience` rounds without a gain in the first metric and keep the
    best round. `report(round, loss)` then hears each round from 1; a lower loss is better.
    `valid_loss`, a function of the validation rows' scores, takes the metric's place.
    """
    lightgbm = import_lightgbm()
    settings = {
        "verbosity": -1,
        "deterministic": True,
        "force_row_wise": True,
        "feature_pre_filter": is_sparse(train.values),  # most are too rare to fill a leaf
        "seed": seed,
        "num_threads": min(thread_count(threads), 1 + train.values.size // _CELLS_PER_THREAD),
    } | dict(parameters)
    own_metric = None
    if valid_loss is not None:
        settings["metric"] = "None"

        def own_metric(scores: Doubles, _: Any) -> tuple[str, float, bool]:
            return "loss", valid_loss(scores), False

    def dataset(examples: Examples, reference: Any = None) -> Any:
        group = None if examples.offsets is None else np.diff(examples.offsets)
        values = examples.values
        values = values if is_sparse(values) else np.ascontiguousarray(values, np.float32)
        options: dict[str, Any] = {"group": group, "weight": examples.weight, "params": settings}
        options["categorical_feature"] = list(examples.categorical) or "auto"
        return lightgbm.Dataset(
            values, examples.target, reference, init_score=examples.start, **options
        )

    training = dataset(train)
    booster = lightgbm.Booster(settings, training)
    if valid is not None:
        booster.add_valid(dataset(valid, training), "valid")
    kept, least = 1, np.inf
    for done in track(range(1, rounds + 1), "Growing trees"):
        booster.update()
        if valid is None:
            kept = done
            continue
        _, _, metric, higher_is_better = booster.eval_valid(own_metric)[0][:4]
        loss = -metric if higher_is_better else metric
        if report is not None:
            report(done, float(loss))
        if loss < least - _NOISE:
            kept, least = done, loss
        elif done - kept >= patience:
            break
    gain = booster.feature_importance("gain", kept).astype(np.float64)
    return Boosted(Trees.from_lightgbm(booster, kept), gain)
