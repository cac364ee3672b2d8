"""What a study will run, checked before any of it does."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, cast

from rankwise.core.errors import SettingError, require_choice, warn
from rankwise.core.extras import has_extra
from rankwise.forecast.methods import METHODS, NETWORKS, ForecastMethod, method_class, method_named
from rankwise.forecast.methods.tuning import SearchLimits
from rankwise.formats.names import model_named
from rankwise.rankers import Ranker, RankNet
from rankwise.rankers.training import choose_device

THESIS_RANKERS = ["ranksvm", "lambdamart", "ranknet"]


@dataclass(frozen=True)
class ForecastGrid:
    """The grid. One ranker, forecaster and measure are featured: the report looks closer at them.

    Only the featured forecaster gets intervals, since for most methods they cost five more fits.
    They are chosen before any test query is seen, and whatever order they were named in.
    """

    rankers: dict[str, Ranker]
    methods: dict[str, ForecastMethod]
    measures: list[str]
    folds: list[int]
    convention: str
    fixed: list[str]
    budget: SearchLimits
    below: float
    seed: int

    @property
    def ranker(self) -> str:
        return _featured("lambdamart", list(self.rankers))

    @property
    def forecaster(self) -> str:
        return _featured("blend", list(self.methods))

    @property
    def measure(self) -> str:
        return _featured("ndcg@10", self.measures)


def thesis_measures(rel: float) -> list[str]:
    """
    >>> thesis_measures(3)[:4]
    ['ndcg@5', 'ndcg@10', 'p(rel=3)@5', 'p(rel=3)@10']
    """
    bar = "" if rel == 1 else f"(rel={rel:g})"
    return [f"{name}@{k}" for name in ("ndcg", f"p{bar}", f"rr{bar}", "err") for k in (5, 10)]


def rankers_of(
    asked: Sequence[str] | Mapping[str, Ranker] | None, shared: Mapping[str, Any]
) -> dict[str, Ranker]:
    """Return unfitted rankers by name: those asked for, or else the thesis's."""
    if isinstance(asked, Mapping) and asked:
        if not all(isinstance(ranker, Ranker) for ranker in asked.values()):
            raise SettingError("rankers must be names, or a dict from names to rankers.")
        names = _in_order(asked, THESIS_RANKERS)
        rankers = {name: asked[name].clone(threads=shared["threads"]) for name in names}
    else:
        names = _listed(asked) or _usable(THESIS_RANKERS, ["ranknet"])
        rankers = {name: _ranker_named(name, shared) for name in _in_order(names, THESIS_RANKERS)}
    for ranker in rankers.values():
        if isinstance(ranker, RankNet):
            choose_device(ranker.device)
    return rankers


def methods_of(
    asked: Sequence[str] | None,
    preset: str | None,
    settings: Mapping[str, Any],
    shared: Mapping[str, Any],
) -> dict[str, ForecastMethod]:
    """Each setting goes to the methods that have it. The mean is always among them."""
    named = _listed(asked) or _usable(METHODS, NETWORKS)
    names = [*_in_order(set(named) - {"mean"}, METHODS), "mean"]
    if preset is not None:
        require_choice("preset", preset, ["thesis"])
    own = {name: method_class(name).setting_names() for name in names}
    known = sorted({key for keys in own.values() for key in keys})
    for key in settings:
        require_choice("setting of these forecasters", key, known)
    methods = {}
    for name, keys in own.items():
        given = {key: value for key, value in settings.items() if key in keys}
        methods[name] = method_named(name, preset, {**shared, **given})
        methods[name].require_usable()
    return methods


def _ranker_named(name: str, shared: Mapping[str, Any]) -> Ranker:
    if not name.startswith("column:"):
        require_choice("ranker", name, [*THESIS_RANKERS, "column:NAME"])
    return cast(Ranker, model_named(name, shared))


def _listed(names: Iterable[str] | None) -> list[str]:
    return [names] if isinstance(names, str) else list(names or ())


def _in_order(names: Collection[str], usual: Sequence[str]) -> list[str]:
    """
    >>> _in_order(["z", "b", "y", "a"], ["b", "c", "a"])
    ['b', 'a', 'y', 'z']
    """
    return [name for name in usual if name in names] + sorted(set(names) - set(usual))


def _usable(names: Iterable[str], neural: Collection[str]) -> list[str]:
    if has_extra("neural"):
        return list(names)
    warn("Leaving out the neural networks, which need the neural extra.")
    return [name for name in names if name not in neural]


def _featured(favourite: str, names: list[str]) -> str:
    return favourite if favourite in names else names[0]
