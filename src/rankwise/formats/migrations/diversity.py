"""Steps for the parts that diversified models store.

In format 1 the wrapper held its method's parts as fields of its own. It scaled each list by
itself, and left similar items plain. A lifted model still does both.
"""

from dataclasses import dataclass, replace

from rankwise.core.stored import Stored
from rankwise.data.run import Run
from rankwise.diversity import METHODS, RERANKERS
from rankwise.diversity.adjusting import AdjustableDiversity
from rankwise.diversity.reranking import RerankStage
from rankwise.diversity.tilt import TiltScorer
from rankwise.formats.migrations.recommenders import reading_of, settings_of
from rankwise.model.state import Fields, Step
from rankwise.pipeline.candidates import Candidates
from rankwise.pipeline.pipeline import Pipeline


@dataclass(frozen=True, eq=False)
class UsersRerankStage(RerankStage, kind="format-1-rerank-stage"):
    """Re-ranks users' lists, and leaves those of similar items as they are."""

    def apply(self, best: Run, candidates: Candidates, n: int, threads: int | None) -> Run:
        if candidates.histories is None:
            return best.top(n)
        return super().apply(best, candidates, n, threads)


def _diversified(fields: Fields) -> Fields:
    if "history_" not in fields:  # only settings, as in a wrapper's template
        return fields
    items, strength, n = fields["items_"], fields["strength_"], fields["n"]
    candidates = fields["candidates"] or 5 * n
    inner = fields["model_"]
    inner.holding(replace(inner.pipeline_.stage, reading=reading_of(fields)))
    stage, reranker = replace(inner.pipeline_.stage, items=items), None
    if fields["features_"] is not None:
        tilt = stage.catalogue, stage.scorer, items, fields["features_"]
        stage = replace(stage, scorer=TiltScorer(*tilt, strength, n, candidates))
    elif fields["method"] in RERANKERS:
        reranker = UsersRerankStage(RERANKERS[fields["method"]], items, strength, n, candidates)
        reranker.verify()
    stage.verify()
    kept = {name: fields[name] for name in ("model_", "strength_", "gain_")}
    return settings_of(fields) | kept | {"pipeline_": Pipeline(stage, n, reranker), "scale_": None}


def _rerank_stage(fields: Fields) -> Fields | Stored:
    kept = {name: value for name, value in fields.items() if name != "varies_similar"}
    return kept if fields["varies_similar"] else UsersRerankStage(**kept)


def _adjustable(fields: Fields) -> Fields:
    """A pipeline did not know its method."""
    if "pipeline_" not in fields or not METHODS[fields["method"]].is_adjustable:
        return fields
    diversity = AdjustableDiversity(fields["method"], fields["strength_"])
    return fields | {"pipeline_": replace(fields["pipeline_"], diversity=diversity)}


def _diversified_ranker(fields: Fields) -> Fields:
    """The re-ranker held the documents' tags."""
    if "stage_" not in fields:
        return fields
    stage = fields["stage_"]
    kept = {name: value for name, value in fields.items() if name != "stage_"}
    return kept | {"items_": stage.items, "reranker_": replace(stage, items=None)}


FROM_1: dict[str, Step] = {"diversified": _diversified}

FROM_2: dict[str, Step] = {
    "rerank-stage": _rerank_stage,
    "diversified": _adjustable,
    "diversified-ranker": _diversified_ranker,
}
