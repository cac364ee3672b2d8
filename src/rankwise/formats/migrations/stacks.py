"""Steps for the two stacks of formats 1 and 2, which become lists of sources and a combiner."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from rankwise.core.stored import Stored
from rankwise.data.catalogue.items import Items
from rankwise.data.search.features import Features
from rankwise.model.state import Fields, Step
from rankwise.pipeline.recency import Decays
from rankwise.pipeline.source import Source
from rankwise.rankers.calibration import Calibration
from rankwise.stack.combiner import Combiner
from rankwise.stack.first_stage import FirstStage
from rankwise.stack.pointwise import Line, Pointwise
from rankwise.stack.scorer import StackScorer
from rankwise.stack.signals.demand import DemandSource
from rankwise.stack.signals.habits import HabitSource
from rankwise.stack.signals.likes import DistanceSource, MeanSource, PopularitySource
from rankwise.stack.signals.new_items import ContentSource
from rankwise.stack.signals.related import EmbeddingSource, NeighbourSource
from rankwise.stack.signals.tags import TagSource

_RENAMED = {
    "cosine of user and item": "ials, cosine",
    "length of the item's vector": "ials, length of the item's vector",
    "strongest like": "ease, strongest like",
    "scaled strongest like": "ease, scaled strongest like",
    "likes against": "ease, likes against",
    "spread of the likes' votes": "ease, spread of the votes",
}


def _combiner(names: list[str], line: Line | None, trees: Any, offset: float = 0.0) -> Combiner:
    ranker = Pointwise(linear=line is not None)
    ranker.line_, ranker.trees_ = line, trees
    ranker._adopt(Features(names)).verify()
    return Combiner(names, ranker, Calibration(1.0, offset))


def _second_stage(fields: Fields) -> Combiner:
    line = Line(*(fields[name] for name in ("centre", "spread", "weights", "intercept")))
    line.verify()
    return _combiner([_RENAMED.get(name, name) for name in fields["names"]], line, fields["trees"])


def _weigher(fields: Fields) -> Combiner:
    if fields["trees"] is None:
        return Combiner([fields["signal"]])
    return _combiner(fields["names"], None, fields["trees"], fields["offset"])


def timeless_stack(fields: Fields) -> StackScorer:
    popularity, items, depth = fields["popularity"], fields["items"], fields["candidates"]
    sources = {name: fields[name] for name in ("ials", "ease") if fields[name] is not None}
    sources |= {f"source {number}": each for number, each in enumerate(fields["others"], 1)}
    own, size = [f"scaled {name}" for name in sources], depth * len(sources)
    sources["mean"] = MeanSource(popularity, fields["new_items"])
    sources["popularity"] = PopularitySource(popularity)
    if items is not None and items.tagged.any():
        sources["distance"] = DistanceSource(popularity, items)
    first = FirstStage(sources, depth, size, fields["repeats"])
    combiner = fields["second"] or Combiner(["mean"])
    return StackScorer(fields["catalogue"], first, combiner, own, popularity)


@dataclass
class _Unfinished(Stored):
    """A part as it was stored, until the stack around it is lifted."""

    was: str
    fields: Fields


def _named_source(kind: str, own: Fields, views: Decays, items: Items | None) -> tuple[str, Source]:
    """Return a source of a timed stack, which held the views and the items for all of them."""
    match kind:
        case "habit-source":
            return "habits", HabitSource(views, **own)
        case "demand-source":
            return "demand", DemandSource(**own)
        case "content-source":
            return "content", ContentSource(views, **own)
        case "neighbour-source":
            return own["name"], NeighbourSource(views, own["neighbours"], own["nominates"])
        case "embedding-source":
            given = items if own["given"] else None
            return own["name"], EmbeddingSource(views, own["catalogue"], own["unit"], given)
        case "tag-source":
            name = own.pop("name")
            return name, TagSource(views, name, items, **own)
    return own["name"], own["scorer"]


def _timed_stack(fields: Fields) -> StackScorer:
    stage, size = fields["first"].fields, fields["candidates"]
    stored = [(source.was, source.fields) for source in stage["sources"]]
    dict(stored)["demand-source"]["scale"] = dict(stored)["habit-source"]["scale"]
    items = next((own["scorer"].items for kind, own in stored if kind == "content-source"), None)
    sources = dict(_named_source(kind, own, stage["decays"], items) for kind, own in stored)
    trend = next(own["trending"].scores for kind, own in stored if kind == "demand-source")
    own = [_own_score(name, source) for name, source in sources.items() if source.ranks]
    first = FirstStage(sources, size, size, repeats=False)
    return StackScorer(fields["catalogue"], first, fields["weigher"], own, trend)


def _own_score(name: str, source: Source) -> str:
    match source:
        case HabitSource():
            return "own likes, halved in 4 horizons"
        case DemandSource():
            return source.names[0]
        case NeighbourSource():
            return f"scaled {name}, longer"
        case EmbeddingSource() | TagSource():
            return f"{name}, longer"
    return name


_SOURCES = ["habit", "demand", "content", "neighbour", "embedding", "tag", "scorer"]

FROM_2: dict[str, Step] = {
    "stack-scorer": _second_stage,
    "signal-weigher": _weigher,
    "timeless-stack": timeless_stack,
    "timed-stack": _timed_stack,
    **{
        kind: partial(_Unfinished, kind)
        for kind in ["first-stage", *(f"{name}-source" for name in _SOURCES)]
    },
}
