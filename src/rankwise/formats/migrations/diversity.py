"""Steps for the parts that diversified models store.

In format 1 the wrapper held its method's parts as fields of its own. It scaled each list by
itself, and left similar items plain. A lifted model still does both.
"""

from dataclasses import replace

from rankwise.diversity import RERANKERS
from rankwise.diversity.reranking import RerankStage
from rankwise.diversity.tilt import TiltScorer
from rankwise.formats.migrations.recommenders import reading_of, settings_of
from rankwise.model.state import Fields, Step


def _diversified(fields: Fields) -> Fields:
    if "history_" not in fields:  # only settings, as in a wrapper's template
        return fields
    items, strength, n = fields["items_"], fields["strength_"], fields["n"]
    candidates = fields["candidates"] or 5 * n
    inner = fields["model_"]
    inner.holding(replace(inner.pipeline_, reading=reading_of(fields)))
    pipeline = replace(inner.pipeline_, items=items, n=n)
    if fields["features_"] is not None:
        tilt = pipeline.catalogue, pipeline.scorer, items, fields["features_"]
        pipeline = replace(pipeline, scorer=TiltScorer(*tilt, strength, n, candidates))
    elif fields["method"] in RERANKERS:
        method = RERANKERS[fields["method"]]
        stage = RerankStage(method, items, strength, n, candidates, varies_similar=False)
        stage.verify()
        pipeline = replace(pipeline, reranker=stage)
    pipeline.verify()
    kept = {name: fields[name] for name in ("model_", "strength_", "gain_")}
    return settings_of(fields) | kept | {"pipeline_": pipeline, "scale_": None}


FROM_1: dict[str, Step] = {"diversified": _diversified}

FROM_2: dict[str, Step] = {}
