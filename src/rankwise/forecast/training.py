"""From a forecaster's arguments to judged lists, in each of the three situations."""

from typing import TYPE_CHECKING, Any, NamedTuple

from rankwise.core.errors import SettingError
from rankwise.data.coerce import as_documents, as_interactions, as_judgments, as_run
from rankwise.data.features import Features
from rankwise.data.interactions import Interactions
from rankwise.data.judgments import Judgments
from rankwise.forecast.lists import Aim, Examples, measure_texts, require_enough
from rankwise.forecast.sources import queries, runs, users
from rankwise.rankers.base import Ranker
from rankwise.recommenders.base import Recommender

if TYPE_CHECKING:
    from rankwise.forecast.forecaster import Forecaster


class Material(NamedTuple):
    """The fitted model, the lists to learn from, and what a forecast will stand for."""

    model: Ranker | Recommender | None
    examples: Examples
    features: Features | None
    stands_for: str


def from_ranker(plan: "Forecaster", ranker: Ranker, data: Any, valid: Any) -> Material:
    parts = [as_documents(data)]
    if valid is not None:
        parts.append(as_documents(valid).with_features(parts[0].features))
    aim = _aim(plan, max(float(part.grades().max(initial=0)) for part in parts))
    queries.require_queries(parts)
    if plan.prefit:
        chosen = queries.unseen(ranker, parts, plan.max_queries, plan.seed)
        scores = [ranker.score(part) for part in parts]
    else:
        ranker.fit(parts[0], valid=parts[1] if parts[1:] else None)
        scores, chosen = queries.cross_fit(ranker, parts, plan.folds, plan.max_queries, plan.seed)
    meaning = "the list's score on a query that the ranker was not trained on"
    return Material(ranker, queries.pooled(parts, scores, chosen, aim), parts[0].features, meaning)


def from_recommender(
    plan: "Forecaster", model: Recommender, data: Any, items: Any, valid: Any
) -> Material:
    data, aim = as_interactions(data), _aim(plan, 1.0)
    for measure in aim.parsed:
        if measure.rel > 1:
            raise SettingError(
                f"{measure} would always be 0, since a like has grade 1. Leave out rel, and say "
                "what a like is with --min-rating."
            )
    require_enough(len(data.users), "users")
    how: dict[str, Any] = {"share": plan.holdout, "by": plan.holdout_by, "seed": plan.seed}
    which = "a random" if plan.holdout_by == "random" else "the latest"
    hidden = f"{which} {plan.holdout * 100:.3g}% of"
    if plan.prefit:
        examples = users.later_examples(model, data, aim, most=plan.max_queries, **how)
        judge = f"as many new likes as the forecaster was given (for new users, {hidden} theirs)"
    else:
        model.fit(data, items=items, **{} if valid is None else {"valid": valid})
        examples = users.held_out_examples(
            model, data, aim, repeats=plan.folds, most=plan.max_queries, **how
        )
        judge = f"a hold-out of {hidden} all likes, of which the training data is the rest"
    meaning = f"the list's score against {judge}, for a user who has at least one there"
    return Material(model, examples, None, meaning)


def from_run(plan: "Forecaster", data: Any, run: Any, truth: Any) -> Material:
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
    aim = _aim(plan, judgments.top_grade)
    examples = runs.examples_of(as_run(run), judgments, documents, aim, plan.max_queries, plan.seed)
    meaning = "the score of a later list from the same system, judged in the same way"
    return Material(None, examples, None if documents is None else documents.features, meaning)


def _aim(plan: "Forecaster", top: float) -> Aim:
    return Aim(measure_texts(plan.measures), plan.convention, top or 1.0)
