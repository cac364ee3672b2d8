"""From a forecaster's arguments to judged lists, for a ranker and for another system's run."""

from dataclasses import replace

import numpy as np

from rankwise.core.errors import SettingError
from rankwise.data.coerce import as_documents, as_judgments, as_run
from rankwise.data.judgments import Judgments
from rankwise.data.log.interactions import Interactions
from rankwise.forecast.lists import JudgedLists, require_enough
from rankwise.forecast.signals.agreement import require_comparable
from rankwise.forecast.signals.reference import Reference
from rankwise.forecast.subjects.queries import QuerySubject
from rankwise.forecast.target import TargetMeasures
from rankwise.forecast.training import queries, runs
from rankwise.forecast.training.given import Sampling, TrainingData, TrainingLists
from rankwise.rankers.base import Ranker
from rankwise.rankers.fingerprints import fingerprints
from rankwise.rankers.validation import validation_for


def from_ranker(
    ranker: Ranker, given: TrainingData, measures: TargetMeasures, sampling: Sampling
) -> TrainingLists:
    """Fit the ranker unless it is `prefit`, and judge lists for queries that it has not seen."""
    given.refuse("a ranker", "previous", "items", "run", "truth")
    data, valid = given.needed("graded documents"), given.valid
    beside, route_to = given.beside, given.route_to
    parts = [as_documents(data, ranker.features_.categorical if sampling.prefit else ())]
    if valid is not None:
        parts.append(validation_for(parts[0], valid))
    require_comparable(parts[0], beside)
    top = max(float(part.grades().max(initial=0)) for part in parts)
    measures = replace(measures, top=top or 1.0)
    groups = [fingerprints(part) for part in parts]
    group, most, seed = np.concatenate(groups), sampling.most, sampling.seed
    require_enough(len(np.unique(group)), "different queries")
    references = []
    if sampling.prefit:
        chosen = queries.unseen(ranker, parts, most, seed)
        scores = [ranker.score(part) for part in parts]
    else:
        ranker.fit(parts[0], valid=parts[1] if parts[1:] else None)
        scores, chosen = queries.cross_fit(ranker, parts, sampling.folds, most, seed, group)
        if ranker.trained_on_:  # its own scores are spread otherwise than its copies'
            references.append(Reference.of(queries.lists_of(parts[0], ranker.score(parts[0]))))
    judged = [
        queries.examples_of(part, score, measures, own, beside, route_to)
        for part, score, own in zip(parts, scores, groups, strict=True)
    ]
    examples = JudgedLists.concat(judged).take(chosen)
    return TrainingLists(
        examples,
        "the list's score on a query that the ranker was not trained on",
        [Reference.of(examples.lists), *references],
        QuerySubject(None, parts[0].features, None),
    )


def from_run(
    model: None, given: TrainingData, measures: TargetMeasures, sampling: Sampling
) -> TrainingLists:
    """Judge another system's run by `truth`, or by the grades of the documents in `data`."""
    given.refuse("a run", "previous", "valid", "items")
    data, run, truth = given.data, given.run, given.truth
    beside, route_to = given.beside, given.route_to
    if truth is None and isinstance(data, Judgments | Interactions):
        data, truth = None, data
    if run is None or (data is None and truth is None):
        raise SettingError(
            "A forecaster with no model learns from another system's lists. Give fit both run and "
            "truth, or run and graded documents."
        )
    documents = None if data is None else as_documents(data)
    judgments = as_judgments(documents if truth is None else truth)
    if documents is not None and not len(documents.features):
        documents = None
    measures = replace(measures, top=judgments.top_grade or 1.0)
    judged = runs.judged_part(as_run(run), judgments, sampling.most, sampling.seed)
    require_comparable(judged, beside)
    examples = runs.examples_of(judged, judgments, documents, measures, beside, route_to)
    return TrainingLists(
        examples,
        "the score of a later list from the same system, judged in the same way",
        [Reference.of(examples.lists)],
        QuerySubject(
            int(judged.lengths.max()), None if documents is None else documents.features, None
        ),
    )
