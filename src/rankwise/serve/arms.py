"""An experiment on a server: which arm answers whom."""

import json
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeAlias

from rankwise.core.errors import SettingError, require_choice
from rankwise.experiments.assignment import CONTROL, Assignment
from rankwise.experiments.promises import card_summary
from rankwise.serve.answers import Answer, Fields, answering
from rankwise.serve.drafts import drafted
from rankwise.serve.routes import require_within_limits
from rankwise.serve.schemas import BatchRequest, ListOptions
from rankwise.serve.service import Service
from rankwise.serve.trial import Trial

Route: TypeAlias = Callable[[Service, Any], Answer]


class Arm(NamedTuple):
    """A model, and the strength that it serves at if that is not its own."""

    name: str
    service: Service
    strength: float | None

    def answer(self, route: Route, asked: Any) -> Answer:
        if self.strength is not None and asked.strength is None:
            asked = asked.model_copy(update={"strength": self.strength})
        answer = route(self.service, asked)
        for listed in answer.lists:
            listed |= {"arm": self.name, "model": self.service.release.name}
        return answer


class Arms:
    """Answers for all the arms of an experiment.

    Args:
        trial: What the operator asked for.
        control: The first model.
        others: The model of each arm that has its own.
    """

    def __init__(self, trial: Trial, control: Service, others: Mapping[str, Service]) -> None:
        self.trial, self.others = trial, list(others.values())
        self.arms = {
            name: Arm(name, others.get(name, control), trial.strengths.get(name))
            for name in trial.shares
        }
        for arm in self.arms.values():
            _check(arm, control)
        control.is_quick &= all(each.is_quick for each in self.others)
        shares = {name: share for name, share in trial.shares.items() if name != CONTROL}
        self.assignment = Assignment(trial.name, shares)
        # A card says nothing of its model at another strength.
        cards = {
            name: card_summary(arm.service.card if arm.strength is None else None)
            for name, arm in self.arms.items()
        }
        setup = {"name": trial.name, "shares": trial.shares, "interleaved": trial.interleave}
        served = {name: (arm.service.release.file, arm.strength) for name, arm in self.arms.items()}
        setup |= {"cards": cards, "served": served}
        self.setup = json.dumps(setup, separators=(",", ":"), default=str)

    def answer(self, route: Route, asked: Any) -> Answer:
        """Return what the route gives in the asker's arm, or a draft of what it gives in both."""
        if asked.arm is not None:
            require_choice("arm", asked.arm, self.arms)
            if asked.log:  # a list from an arm that its user is not in would spoil the results
                raise SettingError("Only a preview may name its arm. Add log=false.")
            return self.arms[asked.arm].answer(route, asked)
        if self.trial.interleave:
            plain = asked.model_copy(update={"forecast": False})
            answers = {name: arm.answer(route, plain) for name, arm in self.arms.items()}
            answer = drafted(answers, asked, self.arms[CONTROL].service, self.trial.name)
        elif isinstance(asked, BatchRequest):
            answer = self._for_each_user(route, asked)
        elif asked.person is None:  # who could not be kept in one arm, and so takes no part
            return self.arms[CONTROL].answer(route, asked)
        else:
            answer = self.arms[self.assignment.arm_of(asked.person)].answer(route, asked)
        answer.experiment = self.setup
        return answer

    def _for_each_user(self, route: Route, asked: BatchRequest) -> Answer:
        require_within_limits(self.arms[CONTROL].service, asked)
        rows: dict[str, list[int]] = {}
        for row, user in enumerate(asked.users):
            rows.setdefault(self.assignment.arm_of(user), []).append(row)
        found: dict[int, tuple[Answer, int]] = {}
        for name, own in rows.items():
            part = asked.model_copy(update={"users": [asked.users[row] for row in own]})
            answer = self.arms[name].answer(route, part)
            found |= {row: (answer, at) for at, row in enumerate(own)}

        def log_forecast(row: int) -> Fields:
            answer, at = found[row]
            return {} if answer.log_forecast is None else answer.log_forecast(at)

        lists = [answer.lists[at] for _, (answer, at) in sorted(found.items())]
        return Answer(lists, many=True, log_forecast=log_forecast)


def _check(arm: Arm, control: Service) -> None:
    """Refuse, before it serves anyone, an arm that could not answer the control's requests."""
    service = arm.service
    if control.serves == "runs":
        raise SettingError("A forecaster for another system's runs makes no lists to compare.")
    if service.serves != control.serves:
        raise SettingError(
            f"The arm {arm.name} is a model for {service.serves}, and the first model is for "
            f"{control.serves}. Give arms of one kind."
        )
    if arm.strength is not None and service.serves == "users":
        with answering():
            visitor = service.visitor(service.users.user_ids[0])
            service.users.recommend([visitor], ListOptions(strength=arm.strength))
