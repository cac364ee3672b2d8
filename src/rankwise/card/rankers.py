"""A search ranker's card."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from rankwise.card.verdict import HeldOut, Verdict, verdict_on
from rankwise.core.errors import collected_warnings
from rankwise.core.progress import muted, track
from rankwise.core.ragged import row_of_each
from rankwise.core.types import Doubles
from rankwise.data.run import Run
from rankwise.data.search.documents import Documents
from rankwise.data.search.sparse import dense, is_sparse
from rankwise.data.splits import sample_rows
from rankwise.measures.evaluation import evaluate
from rankwise.measures.significance import mean_by_user
from rankwise.rankers.base import Ranker, has_preference, mean_ndcg
from rankwise.rankers.fingerprints import fingerprints
from rankwise.tasks import JudgedQueries, QueryFold
from rankwise.tasks.folds import Fold

_MEASURE = "ndcg@10"
_FEWEST_QUERIES, _ENOUGH_QUERIES = 20, 250
_MOST_ROWS = 100_000  # so that a card adds little to a long training
_FEATURES_TRIED = 10
_LOWEST_FIRST = ", lowest first"


def judge_ranker(
    model: Ranker,
    documents: Documents,
    valid: Documents | None,
    *,
    is_tuned: bool = False,
    copies: Sequence[Ranker] = (),
) -> Verdict | None:
    """Judge copies of the ranker, and the best single feature, on queries that neither has seen.

    A feature is a baseline by the name `column:NAME`. The arguments are as for `judge_recommender`.
    `copies` were each trained without a fold of the queries, and save training others.
    """
    if has_preference(documents).sum() < _FEWEST_QUERIES:
        return None
    most = max(len(documents) * _MOST_ROWS // len(documents.item), _ENOUGH_QUERIES)
    task, rows = JudgedQueries(seed=model.seed), np.arange(len(documents))
    # Tuning deals the queries out by the same seed, and judges on the first fold.
    skips_first = is_tuned and valid is None
    if skips_first and len(rows) > most:  # a sample is dealt out anew
        rows, skips_first = rows[task.fold_of_each(rows) > 0], False
    sample = documents.take(sample_rows(rows, most, model.seed))
    is_shared = bool(copies) and not (is_tuned and valid is None)
    pairs = _unseen_by(copies, sample) if is_shared else _trained(model, sample, valid, skips_first)
    own, base, widening, held, names = [], [], [], [], Counter[str]()
    for fold, copy in track(pairs, "Judging a copy for the report card"):
        with muted(), collected_warnings():
            name, column, sign = _best_feature(fold.known)
            held.append(HeldOut(fold.asked, copy.score(fold.asked)))
            runs = copy.rank(fold.asked), fold.asked.ranked_by(_by(fold.asked, column, sign))
            own.append(fold.measured(runs[0], _MEASURE))
            base.append(fold.measured(runs[1], _MEASURE))
            widening.append(_widening(fold, runs, own[-1] - base[-1]))
        names[name] += 1
        if sum(map(len, own)) >= _ENOUGH_QUERIES:
            break
    if not own:  # as when all the queries have the same rows
        return None
    values, others = np.concatenate(own), np.concatenate(base)
    judged, baseline = ~np.isnan(values + others), f"column:{names.most_common(1)[0][0]}"
    judged_on = f"{judged.sum():,} held-out queries"
    if len(sample) < len(documents) and not is_shared:
        judged_on += f", by a copy that saw only {len(fold.known):,} of the others"
    elif copy.clone(threads=model.threads).get_params() != model.get_params():
        judged_on += ", by a copy that is quicker to train"
    query = np.flatnonzero(judged).astype(np.int32)
    compared = (model.kind, values[judged]), {baseline: others[judged]}, query
    verdict = verdict_on(*compared, "nDCG@10", judged_on, float(np.mean(widening)))
    lost_to = None if baseline.endswith(_LOWEST_FIRST) else verdict.lost_to
    return Verdict(verdict.card, lost_to, held)


def _trained(
    model: Ranker, documents: Documents, valid: Documents | None, skips_first: bool
) -> Iterator[tuple[QueryFold, Ranker]]:
    task = JudgedQueries(seed=model.seed)
    folds = task.folds(documents, None if skips_first else fingerprints(documents))
    for fold in islice(folds, int(skips_first), None):
        with muted(), collected_warnings():
            copy = model.stand_in(documents, validates=valid is not None)
            copy.fit(fold.known, valid=valid)
        yield fold, copy


def _unseen_by(
    copies: Sequence[Ranker], documents: Documents
) -> Iterator[tuple[QueryFold, Ranker]]:
    for copy in copies:
        seen = copy.saw(documents)
        if 0 < seen.sum() < len(seen):
            known, asked = (documents.take(np.flatnonzero(own)) for own in (seen, ~seen))
            yield Fold(known, asked, asked.to_judgments()), copy


def _widening(fold: QueryFold, runs: tuple[Run, Run], gaps: Doubles) -> float:
    """Clicks are weighed by estimated looks, whose error `evaluate` adds to that of the queries."""
    if fold.truth.clicks is None:
        return 1.0
    found = evaluate(fold.truth, {"model": runs[0], "feature": runs[1]}, _MEASURE).significance()
    low, high = found.select("low", "high").row(0)
    plain = mean_by_user(gaps, np.arange(len(gaps), dtype=np.int32))
    if low is None or not plain.high > plain.low:
        return 1.0
    return max(float(high - low) / (plain.high - plain.low), 1.0)


def _best_feature(documents: Documents) -> tuple[str, int, float]:
    """Return the name, column and sign of the best of the features that most follow the grades."""
    grade, query = documents.targets(), row_of_each(documents.offsets)
    centred = grade - (np.bincount(query, grade) / np.diff(documents.offsets))[query]
    values = documents.stored
    if is_sparse(values):
        spread = np.sqrt(values.power(2).sum(axis=0))
    else:
        values = np.nan_to_num(values).clip(-1e15, 1e15)
        spread = values.std(axis=0, dtype=np.float64)
    following = (values.T @ centred.astype(np.float32)) / np.where(spread > 0, spread, np.inf)
    following[documents.features.categorical_columns] = 0
    tried = np.argsort(-np.abs(following), kind="stable")[:_FEATURES_TRIED].tolist()
    sign: list[float] = np.where(following < 0, -1.0, 1.0).tolist()
    best = max(tried, key=lambda at: mean_ndcg(documents, _by(documents, at, sign[at])))
    return documents.features.names[best] + _LOWEST_FIRST * int(sign[best] < 0), best, sign[best]


def _by(documents: Documents, column: int, sign: float) -> Doubles:
    values = sign * dense(documents.stored[:, [column]]).ravel().astype(np.float64)
    return np.asarray(np.nan_to_num(values, nan=float(np.finfo(np.float32).min)))
