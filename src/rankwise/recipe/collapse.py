"""Telling from two fitted models alone that the newer one was trained on far too little."""

from rankwise.model.base import Model
from rankwise.pipeline.pipeline import pipeline_of
from rankwise.pipeline.users import UserStage

# A deliberate change, such as a higher --min-rating or a shorter window, seldom leaves less.
_LEAST_SHARE = 0.2


def collapse(old: Model, new: Model) -> str | None:
    """Return why the new model must not replace the old one, or None if it may.

    >>> from rankwise import Popular
    >>> old = Popular().fit({"user": range(100), "item": ["a", "b"] * 50})
    >>> collapse(old, Popular().fit({"user": [1, 2], "item": ["a", "b"]}))
    'The new model was trained on 2 likes, and the old one on 100.'
    """
    before, after = _sizes(old), _sizes(new)
    for what, count in before.items():
        if after.get(what, count) < _LEAST_SHARE * count:
            return (
                f"The new model was trained on {after[what]:,} {what}, and the old one on "
                f"{count:,}."
            )
    return None


def _sizes(model: Model) -> dict[str, int]:
    stage = pipeline_of(model).stage
    if isinstance(stage, UserStage):
        histories = stage.histories
        items = int((histories.popularity > 0).sum())
        return {"likes": histories.like_count, "users": len(histories), "items": items}
    return getattr(model.plain, "trained_on_", {})
