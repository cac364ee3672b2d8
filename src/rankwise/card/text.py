"""The card of a search model that starts from text."""

from dataclasses import replace

import numpy as np
import polars as pl

from rankwise.card.verdict import HeldOut, Verdict, verdict_on
from rankwise.core.errors import collected_warnings
from rankwise.core.progress import muted, track
from rankwise.core.types import Doubles
from rankwise.data.search.documents import Documents
from rankwise.data.splits import sample_rows
from rankwise.measures.accuracy import per_query
from rankwise.tasks import JudgedQueries
from rankwise.text import TextSearch
from rankwise.text.features import BM25, RUN_ORDER
from rankwise.text.training import Judged, TextTraining

# Each baseline's feature.
TEXT_BASELINES = {"bm25": BM25, "the run": RUN_ORDER}

_FEWEST_QUERIES, _ENOUGH_QUERIES = 20, 250
_MOST_QUERIES = 2000  # that a copy learns from or is asked, so that a card adds little


def judge_text(model: TextSearch, data: TextTraining, *, is_tuned: bool = False) -> Verdict | None:
    """Judge copies on queries whose words and judgments neither their ranker nor memory has seen.

    A relevant document that no source found counts against a list, as it does in `evaluate`.
    """
    judged = data.judged
    if judged is None or len(judged) < _FEWEST_QUERIES:
        return None
    stems = list(map(data.index.analyzer.gist, judged.queries.texts))
    fold = JudgedQueries(seed=data.seed).fold_of_each(pl.Series(stems).rank("dense").to_numpy())
    if len(np.unique(fold)) < 2:
        return None
    parts: list[dict[str, Doubles]] = []
    held = []
    for number in track(np.unique(fold), "Judging a copy for the report card"):
        known = replace(
            data, judged=judged.take(np.flatnonzero(fold != number)), most=_MOST_QUERIES
        )
        asked = judged.take(sample_rows(np.flatnonzero(fold == number), _MOST_QUERIES, data.seed))
        with muted(), collected_warnings():
            found = known.graded(asked)
            held.append(HeldOut(found, model.clone().fit(known).model_.score(found)))
            parts.append(_measured(held[-1], asked))
        if sum(len(part["bm25"]) for part in parts) >= _ENOUGH_QUERIES:
            break
    values = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    own = values.pop("model")
    judged_on = f"{len(own):,} held-out queries"
    if len(judged) > 1.25 * _MOST_QUERIES:
        judged_on += f", by a copy that saw only {_MOST_QUERIES:,} of the others"
    if is_tuned and data.valid is None:
        judged_on += ", some of which helped to choose the settings"
    query = np.arange(len(own), dtype=np.int32)
    verdict = verdict_on((model.model.kind, own), values, query, "nDCG@10", judged_on)
    return verdict._replace(held=held)


def _measured(held: HeldOut, asked: Judged) -> dict[str, Doubles]:
    found, scores = held.documents, {"model": held.score}
    names = found.features.names
    for baseline, feature in TEXT_BASELINES.items():
        if feature in names:
            scores[baseline] = found.values[:, names.index(feature)].astype(np.float64)
    return {name: ndcg_of_each(found, score, asked) for name, score in scores.items()}


def ndcg_of_each(found: Documents, score: Doubles, asked: Judged) -> Doubles:
    """Return each query's nDCG@10, which is 0 for one that finds nothing."""
    run = replace(found.ranked_by(score), item=found.item[found.order_by(score, "file")])
    values = np.zeros(len(asked))
    values[asked.queries.ids.find(found.queries)] = per_query("ndcg@10", run, asked.truth)[:, 0]
    return np.nan_to_num(values)
