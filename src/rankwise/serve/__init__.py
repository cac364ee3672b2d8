"""A model behind HTTP."""

import time
from collections.abc import Mapping
from typing import TYPE_CHECKING

from rankwise.core.extras import require_extra

if TYPE_CHECKING:
    from fastapi import FastAPI

    from rankwise.core.types import Frame, PathLike
    from rankwise.data.catalogue.items import Items
    from rankwise.model.base import Model

__all__ = ["create_app"]


def create_app(
    model: "Model",
    *,
    items: "Items | Frame | None" = None,
    token: str | None = None,
    max_n: int = 1000,
    max_body: int = 8 * 2**20,
    max_lists: int = 2000,
    max_rows: int = 50_000,
    log: "PathLike | None" = None,
    store: "PathLike | None" = None,
    name: str = "unnamed",
    arms: "Mapping[str, Model | float] | None" = None,
    shares: Mapping[str, float] | None = None,
    interleave: bool = False,
    experiment: str | None = None,
    explore: float = 0.0,
) -> "FastAPI":
    """Return an ASGI application for a fitted model, with its kernels already warm.

    Args:
        model: A recommender, a search ranker or a forecaster.
        items: Titles, tags and groups, and new items for a model that can list them.
        token: Every route that uses the model then needs `Authorization: Bearer TOKEN`.
        max_n: The longest list to give.
        max_body: The largest body, in bytes.
        max_lists: The most users or queries in one request.
        max_rows: The most documents in one request, and listed items in one answer.
        log: A JSON Lines file to add each served list to.
        store: A SQLite file or a PostgreSQL URL, for events, items and the lists served.
        name: What answers, the log and the metrics call the model.
        arms: For an experiment, each other arm's model, or a strength for this one.
        shares: The share of users in some of the arms. The others divide the rest evenly.
        interleave: Give everyone a team draft of two arms' lists.
        experiment: The experiment's name. A new one assigns the users afresh.
        explore: The share of places that go to items with little exposure.

    >>> import rankwise as rw
    >>> from fastapi.testclient import TestClient
    >>> model = rw.Popular().fit({"user": [1, 2, 2], "item": ["tea", "tea", "jam"]})
    >>> TestClient(create_app(model)).get("/recommend?user=1").json()["items"][0]["item"]
    'jam'
    """
    require_extra("serve", "Serving")
    from rankwise.core.errors import SettingError
    from rankwise.data.coerce import as_items
    from rankwise.model.settings import Count, check_setting
    from rankwise.pipeline.pipeline import pipeline_of
    from rankwise.serve.app import build_app, service_for
    from rankwise.serve.arms import with_arms
    from rankwise.serve.guards import checked_token
    from rankwise.serve.limits import Limits
    from rankwise.serve.log import check_log
    from rankwise.serve.options import Options
    from rankwise.serve.releases import Release
    from rankwise.serve.service import Slot
    from rankwise.serve.trial import Trial
    from rankwise.store.store import Store

    limits = Limits(max_n, max_body, max_lists, max_rows)
    for limit, value in vars(limits).items():
        check_setting(f"max_{limit}", value, Count)
    if not (name.isascii() and name.isprintable()):
        raise SettingError("A model's name goes in a header, so it must be printable ASCII.")
    stage, arms = pipeline_of(model).stage, arms or {}
    trial = Trial.of(arms, shares or {}, interleave, experiment)
    options = Options(limits, checked_token(token), log, trial=trial, explore=explore)
    if log is not None:
        check_log(log)
    known = items  # search from text reads its documents itself
    if items is not None and stage.serves != "queries":
        known = as_items(items, stage.items)
    opened = None if store is None else Store(store, create=True)
    control = service_for(model, known, Release(name, time.time()), options, opened)
    others = {
        arm: service_for(own, known, Release(f"{name}/{arm}", time.time()), options, opened)
        for arm, own in arms.items()
        if not isinstance(own, int | float)
    }
    return build_app(Slot(with_arms(control, others)))
