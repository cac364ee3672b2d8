"""Running every check at once."""

import warnings
from collections.abc import Collection

from rankwise.core.errors import RankwiseWarning, require_choice
from rankwise.core.progress import muted
from rankwise.core.types import Frame
from rankwise.data.catalogue.items import Items
from rankwise.data.log.interactions import Interactions
from rankwise.sources import Recommender, Scorer
from rankwise.testing.checks import CHECKS
from rankwise.testing.subject import ContractError, Subject


def check_recommender(
    model: Recommender | Scorer,
    data: Interactions | Frame | None = None,
    items: Items | Frame | None = None,
    *,
    skip: Collection[str] = (),
) -> None:
    """Run every check, and raise one `ContractError` that names each broken promise.

    Args:
        model: A `Scorer` of your own, or any recommender. It is copied, and never changed.
        data: A small log to train on. By default, a generated shop's, with times and repeats.
        items: The items' tags and groups. By default that shop's, if `data` is not given.
        skip: The names of checks to leave out, from `CHECKS`.

    >>> from rankwise import Popular
    >>> check_recommender(Popular())
    """
    for name in skip:
        require_choice("check", name, CHECKS)
    subject = Subject(model, data, items)
    broken: dict[str, Exception] = {}
    with muted(), warnings.catch_warnings(action="ignore", category=RankwiseWarning):
        subject.model.require_fitted()  # a fit that fails is one fault, not one for each check
        for name, check in CHECKS.items():
            try:
                if name not in skip:
                    check(subject)
            except Exception as error:
                broken[name] = error
    if broken:
        lines = [f"  {name}: {_said(error)}" for name, error in broken.items()]
        summary = f"{len(broken)} of {len(CHECKS) - len(set(skip))} checks failed:"
        raise ContractError("\n".join([summary, *lines])) from next(iter(broken.values()))


def _said(error: Exception) -> str:
    return str(error) if isinstance(error, ContractError) else f"{type(error).__name__}: {error}"
