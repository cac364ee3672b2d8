"""Steps for the parts that recommenders store.

In format 1 a recommender held its histories and what it learned as fields of its own. Format 2
has them in a pipeline, around a scorer.
"""

from collections.abc import Callable, Mapping, Sequence

from rankwise.data.log.reading import Reading
from rankwise.data.log.vocabulary import INTEREST, SHOWN, TAKEN_BACK, UNDO, UNUSED
from rankwise.formats.migrations.stacks import timeless_stack
from rankwise.model.state import Fields, Step
from rankwise.pipeline.pipeline import Pipeline
from rankwise.pipeline.source import FittedScorer
from rankwise.pipeline.users import USUAL_LENGTH, UserStage
from rankwise.pipeline.vectors import SharedScorer
from rankwise.sources import IALS, RankALS
from rankwise.sources.ease import EaseScorer
from rankwise.sources.factors import Factorisation, FactorScorer
from rankwise.tasks import NextStep, RandomShare, TimeWindow
from rankwise.tasks.training import TrainingSet

_DISLIKES = ["dislike", "disliked", "dislikes", "downvote", "return", "returned", "refund"]
_DISLIKES += [
    f"{first}{between}{second}"
    for first, second in [("thumb", "down"), ("thumbs", "down"), ("not", "interested")]
    for between in ["", " ", "_", "-", "."]
]


def _types_as_of_2(events: Mapping[str, float] | None, hide: Sequence[str] | None) -> Fields:
    """Up to format 2 no type of event meant more than a like or its end, and none does now."""
    if events is None:
        meanings, otherwise = dict.fromkeys(_DISLIKES, UNDO), INTEREST
    else:
        unweighed = {name: UNDO if name in (hide or []) else SHOWN for name in events}
        meanings = unweighed | {name: INTEREST for name, weight in events.items() if weight}
        otherwise = UNUSED
    return {"meanings": meanings | {TAKEN_BACK: SHOWN}, "otherwise": otherwise}


def settings_of(fields: Fields) -> Fields:
    return {name: value for name, value in fields.items() if not name.endswith("_")}


def reading_of(fields: Fields) -> Reading:
    weight = fields["weighted_by_"]
    columns = {} if weight in (None, "count") else {"weight": weight}
    # Format 1 kept no other column's name. Weights from the usual one were the ratings.
    columns |= {"rating": weight} if str(weight).lower() == "rating" else {}
    return Reading(fields["min_rating_"], weight, columns=columns, **_types_as_of_2(None, None))


def _in_a_pipeline(scorer_of: Callable[[Fields], FittedScorer]) -> Step:
    def step(fields: Fields) -> Fields:
        if "history_" not in fields:  # only settings, as in a wrapper's template
            return fields
        training = TrainingSet(fields["history_"], fields["items_"], reading_of(fields))
        stage = UserStage.of(training, scorer_of(fields))
        stage.verify()
        return settings_of(fields) | {"pipeline_": Pipeline(stage, USUAL_LENGTH)}

    return step


def _popular(fields: Fields) -> FittedScorer:
    return SharedScorer(fields["history_"].items, fields["history_"].popularity)


def _factors(fields: Fields, plan: Factorisation) -> FittedScorer:
    histories = fields["history_"]
    learned = fields["user_factors_"], fields["item_factors_"], fields["user_pull_"]
    plan.verify()
    plan.loss.verify()
    return FactorScorer(histories.items, plan, *learned, histories.popularity)


def _ials(fields: Fields) -> FittedScorer:
    model = IALS(**settings_of(fields))
    return _factors(fields, model.plan_with(fields["history_"], fields["chosen_"]))


def _rankals(fields: Fields) -> FittedScorer:
    model = RankALS(**settings_of(fields))
    return _factors(fields, model.plan_with(fields["history_"], fields["regularisation_"]))


def _ease(fields: Fields) -> FittedScorer:
    scorer = EaseScorer(fields["history_"].items, fields["weights_"], fields["regularisation_"])
    scorer.verify()
    return scorer


def _stack(fields: Fields) -> FittedScorer:
    histories, ease = fields["history_"], fields["ease_"]
    parts = {"ials": fields["ials_"].scorer_, "ease": ease and ease.scorer_, "others": []}
    known = {"catalogue": histories.items, "popularity": histories.popularity}
    rest = {"items": fields["items_"], "repeats": False, "new_items": False}
    sizes = {"candidates": fields["candidates"], "second": fields["scorer_"]}
    return timeless_stack(parts | known | rest | sizes)


FROM_1: dict[str, Step] = {
    "popular": _in_a_pipeline(_popular),
    "ials": _in_a_pipeline(_ials),
    "rankals": _in_a_pipeline(_rankals),
    "ease": _in_a_pipeline(_ease),
    "stack": _in_a_pipeline(_stack),
}


def _with_a_task(fields: Fields) -> Fields:
    horizon, repeats = fields.pop("horizon"), fields.pop("repeats")
    if horizon is None:
        return fields | {"task": RandomShare(repeats=repeats)}
    if horizon == "next":
        return fields | {"task": NextStep(repeats=repeats)}
    return fields | {"task": TimeWindow(length=horizon, repeats=repeats)}


def _pipeline(fields: Fields) -> Fields:
    """The pipeline held all that is now its stage's."""
    shell = {name: fields.pop(name) for name in ("n", "reranker")}
    stage = UserStage(**_with_a_task(fields))
    stage.verify()
    return shell | {"stage": stage}


def _reading(fields: Fields) -> Fields:
    return fields | _types_as_of_2(fields["events"], fields["hide"])


FROM_2: dict[str, Step] = {"pipeline": _pipeline, "reading": _reading}
