"""An experiment on a server: which arm answers whom, or how two arms' answers are interleaved."""

import json
import secrets
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, TypeAlias

from rankwise.core.errors import SettingError, require_choice
from rankwise.data.catalogue.items import Items
from rankwise.experiments.assignment import CONTROL
from rankwise.experiments.interleaving import team_draft
from rankwise.experiments.promises import card_summary
from rankwise.serve.answers import Answer, Fields
from rankwise.serve.schemas import BatchRequest, Paging
from rankwise.serve.service import Service

Route: TypeAlias = Callable[[Service, Any], Answer]

INTERLEAVED = "interleaved"


def with_arms(control: Service, others: Mapping[str, Service]) -> Service:
    """Set up any experiment, or refuse an arm that could not answer the control's requests."""
    trial = control.options.trial
    if trial is None:
        return control
    if control.serves == "runs":
        raise SettingError("A forecaster for another system's runs makes no lists to compare.")
    cards, served = {}, {}
    for arm in trial.shares:
        service, strength = others.get(arm, control), trial.strengths.get(arm)
        if service.serves != control.serves:
            raise SettingError(
                f"The arm {arm} is a model for {service.serves}, and the first model is for "
                f"{control.serves}. Give arms of one kind."
            )
        if strength is not None:
            service.require_strength(strength)
        control.is_quick &= service.is_quick
        # A card says nothing of its model at another strength.
        cards[arm] = card_summary(service.card if strength is None else None)
        served[arm] = service.release.file, strength
    setup = {"name": trial.name, "shares": trial.shares, "interleaved": trial.interleave}
    setup |= {"cards": cards, "served": served}
    control.arms = dict(others)
    control.experiment = json.dumps(setup, separators=(",", ":"), default=str)
    return control


def answer_in_arms(control: Service, route: Route, asked: Any) -> Answer:
    """Return what the route gives in the asker's arm, or a draft of what it gives in both."""
    trial = control.options.trial
    if trial is None:
        raise SettingError("This server runs no experiment, so it has no arms.")

    def in_arm(arm: str, asked: Any) -> Answer:
        service = control.arms.get(arm, control)
        if arm in trial.strengths and asked.strength is None:
            asked = asked.model_copy(update={"strength": trial.strengths[arm]})
        answer = route(service, asked)
        for listed in answer.lists:
            listed |= {"arm": arm, "model": service.release.name}
        return answer

    if asked.arm is not None:
        require_choice("arm", asked.arm, trial.shares)
        if asked.log:  # a list from an arm that its user is not in would spoil the results
            raise SettingError("Only a preview may name its arm. Add log=false.")
        return in_arm(asked.arm, asked)
    if trial.interleave:
        plain = asked.model_copy(update={"forecast": False})
        answers = {arm: in_arm(arm, plain) for arm in trial.shares}
        items = control.items_for(asked) if asked.may_look_deep else None
        answer = _drafted(answers, asked, items, trial.name)
    elif isinstance(asked, BatchRequest):
        control.require_within_limits(asked)
        answer = _batch(in_arm, asked, list(map(trial.assignment.arm_of, asked.users)))
    elif asked.person is None:  # who could not be kept in one arm, and so takes no part
        return in_arm(CONTROL, asked)
    else:
        answer = in_arm(trial.assignment.arm_of(asked.person), asked)
    answer.experiment = control.experiment
    return answer


def _batch(in_arm: Callable[[str, Any], Answer], asked: BatchRequest, arms: list[str]) -> Answer:
    """Ask each arm for its own users' lists, and put those back in order."""
    found: dict[int, tuple[Answer, int]] = {}
    for arm in dict.fromkeys(arms):
        rows = [row for row, own in enumerate(arms) if own == arm]
        answer = in_arm(arm, asked.model_copy(update={"users": [asked.users[row] for row in rows]}))
        found |= {row: (answer, at) for at, row in enumerate(rows)}

    def log_forecast(row: int) -> Fields:
        answer, at = found[row]
        return {} if answer.log_forecast is None else answer.log_forecast(at)

    lists = [answer.lists[at] for _, (answer, at) in sorted(found.items())]
    return Answer(lists, many=True, log_forecast=log_forecast)


def _drafted(answers: Mapping[str, Answer], asked: Any, items: Items | None, salt: str) -> Answer:
    """Return a team draft of each pair of lists. Each credited item names its arm as `team`.

    Args:
        answers: Each arm's answer to the request.
        asked: The request, whose pins and limits the drafts keep.
        items: The groups and distances for those limits.
        salt: The experiment's name. With the person and the lists, it decides the coins.
    """
    first, lists, origins = answers[CONTROL], [], []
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
