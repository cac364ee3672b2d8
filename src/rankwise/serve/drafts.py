"""Interleaving two arms' answers to one request."""

import secrets
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from rankwise.data.catalogue.items import Items
from rankwise.data.ids import Ids
from rankwise.experiments.assignment import CONTROL
from rankwise.experiments.interleaving import team_draft
from rankwise.serve.answers import Answer, Fields
from rankwise.serve.schemas import BatchRequest, Paging, RankRequest
from rankwise.serve.search import SearchQuery
from rankwise.serve.service import Service

INTERLEAVED = "interleaved"


def drafted(answers: Mapping[str, Answer], asked: Any, control: Service, salt: str) -> Answer:
    """Return a team draft of each pair of lists. Each credited item names its arm as `team`.

    Args:
        answers: Each arm's answer to the request.
        asked: The request, whose pins and limits the drafts keep.
        control: Its items give the groups and distances.
        salt: The experiment's name. With the person and the lists, it decides the coins.
    """
    first, items = answers[CONTROL], _described(asked, control)
    lists, origins = [], []
    for row, listed in enumerate(first.lists):
        offered = {arm: answer.lists[row]["items"] for arm, answer in answers.items()}
        person = listed["query"] if isinstance(asked, BatchRequest) else asked.person
        key = salt, secrets.token_hex(8) if person is None else str(person)
        entries, origin = _draft(offered, asked, items, key)
        about = {name: value for name, value in listed.items() if name not in ("ild", "model")}
        short = {"short": True} if len(entries) < len(listed["items"]) else {}
        lists.append(about | short | {"items": entries, "arm": INTERLEAVED})
        origins += origin

    def log_features() -> list[Fields]:
        features: dict[int, Fields] = {}
        for answer in answers.values():
            assert answer.log_features is not None
            entries = (entry for listed in answer.lists for entry in listed["items"])
            features |= dict(zip(map(id, entries), answer.log_features(), strict=True))
        return [features[id(entry)] for entry in origins]

    return replace(first, lists=lists, log_features=first.log_features and log_features)


def _draft(
    offered: Mapping[str, list[Fields]], asked: Any, items: Items | None, key: tuple[str, str]
) -> tuple[list[Fields], list[Fields]]:
    """Return the entries of one draft, and the arm's entry that each came from."""
    # Earlier pages stand pinned before this one, so that the limits hold across them.
    shown = [str(item) for item in asked.shown] if isinstance(asked, Paging) else []
    by_item = {arm: {str(e["item"]): e for e in entries} for arm, entries in offered.items()}
    lists = {arm: [*shown, *own] for arm, own in by_item.items()}
    n = max(map(len, lists.values()))
    most = len(shown) + (asked.n or n)
    pinned = {*shown, *(str(pin.item) for pin in asked.pin if pin.position <= most)}
    limits = {"max_per_group": asked.max_per_group, "min_distance": asked.min_distance}
    picks = team_draft(lists, n, (key, lists), pinned=pinned, items=items, **limits)
    picks = [pick for pick in picks if pick.item not in shown]
    either = {item: entry for own in reversed(by_item.values()) for item, entry in own.items()}
    origins = [(either if arm is None else by_item[arm])[item] for item, arm in picks]
    entries = []
    for at, (entry, pick) in enumerate(zip(origins, picks, strict=True)):
        scores = {"score": float(n - at), "model_score": entry.get("model_score", entry["score"])}
        team = {} if pick.arm is None else {"team": pick.arm}
        entries.append(entry | {"rank": len(shown) + at + 1} | scores | team)
    return entries, origins


def _described(asked: Any, control: Service) -> Items | None:
    """Return the items as this request knows them, if its limits need them."""
    if not asked.may_look_deep:
        return None
    if isinstance(asked, SearchQuery):
        return control.searcher.items_for(asked)
    if not isinstance(asked, RankRequest):
        return control.users.with_new_items(asked.new_items).items
    posted = asked.documents or []
    ids = Ids.of([each.item for each in posted if each.item is not None])
    described = control.queries.reader.described(posted, ids)
    return control.queries.pipeline.with_items(described).stage.items
