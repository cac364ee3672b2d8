"""The report card that ends a training, and the baseline that is shipped if the model loses."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

from rankwise.card import Verdict, judge_ranker, judge_recommender
from rankwise.core.errors import RankwiseError
from rankwise.core.progress import muted, note
from rankwise.core.sharing import sharing_work
from rankwise.forecast import Forecaster
from rankwise.formats.names import model_named
from rankwise.model.base import Model
from rankwise.model.card import ReportCard
from rankwise.pipeline.pipeline import pipeline_of
from rankwise.recipe.settings import Recipe
from rankwise.stack import Stack

NO_CARD = "There is no report card, since too little can be held out to judge by."
_EARLIER = ", as of the last training from scratch"


@sharing_work()
def with_card(model: Any, fit: Callable[[Any], Model], recipe: Recipe, **search: Any) -> Model:
    """Fit the model, and give it its card. `search` is a ranker's documents and valid."""
    fitted = fit(model)
    if recipe.card is False:
        return fitted
    if (card := _earlier_card(recipe.previous, fitted)) is not None:
        return announced(fitted, card)
    plain = model.plain
    try:
        verdict = _verdict(plain, fitted, bool(recipe.tune), search)
    except RankwiseError:
        note(f"There is no report card, since {plain.kind} cannot be trained on part of this data.")
        return fitted
    if verdict is None:
        note(NO_CARD)
        return fitted
    if baseline := verdict.lost_to and _baseline_for(plain, verdict.lost_to, recipe):
        # The strength and the skill that were printed are those of the model that lost.
        if has_figures := bool(recipe.diversity or recipe.forecast):
            note(f"{verdict.lost_to} did better than {plain.kind}, so this is done again for it.")
        with nullcontext() if has_figures else muted():
            fitted = fit(baseline if plain is model else model.clone(model=baseline))
    card = final_card(verdict, fitted, recipe, gave_way=bool(baseline))
    return announced(fitted, card, is_diverse=plain is not model)


def final_card(verdict: Verdict, fitted: Model, recipe: Recipe, *, gave_way: bool) -> ReportCard:
    """Return the card of the model that is shipped, and give that model any chances."""
    if gave_way:
        return replace(verdict.card, instead=verdict.lost_to, reliability=None)
    if recipe.events or recipe.weight:  # a weighted click has a value, and no chance
        return verdict.card
    return verdict.calibrate(fitted)


def announced(fitted: Model, card: ReportCard, *, is_diverse: bool = False) -> Model:
    """Give the model its card, and print that. A diverse model was judged as a plain one."""
    if is_diverse:
        card = replace(card, judged_on=f"{card.judged_on}, before diversity")
    fitted.card_ = card
    for line in str(card).splitlines():
        note(line)
    return fitted


def _earlier_card(previous: Any, fitted: Model) -> ReportCard | None:
    """A fit that goes on from the previous one keeps its card, until one learns from nothing."""
    stage = pipeline_of(fitted).stage
    if previous is None or previous.card_ is None or not getattr(stage, "drift", 0):
        return None
    card: ReportCard = previous.card_
    return replace(card, judged_on=card.judged_on.removesuffix(_EARLIER) + _EARLIER)


def _verdict(plain: Any, fitted: Model, is_tuned: bool, search: dict[str, Any]) -> Verdict | None:
    if search:
        copies = fitted.take_copies() if isinstance(fitted, Forecaster) else ()
        return judge_ranker(plain, **search, is_tuned=is_tuned, copies=copies)
    training = pipeline_of(fitted).stage.training_set(plain.seed, plain.threads)
    return judge_recommender(plain, training, is_tuned=is_tuned)


def may_give_way(recipe: Recipe) -> bool:
    """Whether the user asked nothing of the model that a single feature would fail to be."""
    return "model" in (recipe.inferred or ()) and not recipe.monotone


def _baseline_for(plain: Model, name: str, recipe: Recipe) -> Model | None:
    """A stack can go by any baseline. Another model gives way only if the user did not name it."""
    if plain.kind == Stack.kind:
        return plain.clone(combiner=name)
    if may_give_way(recipe):
        return model_named(name, recipe.pick("seed", "threads"))
    return None
