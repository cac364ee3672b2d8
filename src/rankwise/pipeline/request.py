"""All that one caller asks of a pipeline, whether from Python, the command or HTTP."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from rankwise.core.errors import SettingError
from rankwise.core.limits import require_list_length
from rankwise.core.types import Frame
from rankwise.data.catalogue.items import Items
from rankwise.data.ids import Ids, IdsLike
from rankwise.data.log.clock import Moment
from rankwise.data.run import Run
from rankwise.pipeline.event_columns import Event, EventColumns, Id
from rankwise.pipeline.exploring import Exploration

_FLAGS = {"users": "--users", "keep_seen": "--keep-seen", "run": "--run"}


class Visitor(NamedTuple):
    """A user, or None for someone anonymous, and what they did since training, oldest first.

    Attributes:
        events: Those that come with the request.
        stored: Earlier ones, which a server holds for this user alone.
    """

    user: Id | None
    events: Sequence[Event] = ()
    stored: EventColumns | None = None


class ForecastOptions(NamedTuple):
    """What to say of each list's quality.

    Attributes:
        level: The share of lists whose truth an interval holds.
        below: Adds the chance of scoring under this.
        floor: Marks the lists to hold back, so that the mean score of the others is this or more.
        beside: Other systems' runs for the same queries, as in training.
    """

    level: float = 0.9
    below: float | None = None
    beside: Sequence[Run] = ()
    floor: float | None = None


@dataclass(frozen=True, eq=False)
class Request:
    """Who asks, what they bring, and what their lists must be like.

    Attributes:
        data: A recommender's new events, a search model's documents, or another system's run.
        n: Each list's length. By default, the pipeline's own.
        users: Whom to list. By default those in `data`, or else all from training.
        visitors: Users with their new events as plain values, in place of `data` and `users`. No
            table is made for them, and their lists' queries are their positions.
        similar_to: The items to find others for, in place of any user.
        run: Another system's run, where `data` holds its documents.
        rules: The arguments of `Rules.of`. Those that ask for nothing are dropped.
        items: Items that are added or described anew, for this request.
        strength: Another strength for the pipeline's diversity method.
        explain: Whether to say why each item is listed.
        now: The present, where it is later than the newest event that the model is given.
        forecast: Asks for forecasts, of a pipeline that has a forecaster.
        explore: Gives some places to items with little exposure.

    >>> Request(n=5, rules={"exclude": ["a"], "only": None, "keep_seen": False}).rules
    {'exclude': ['a']}
    """

    data: Any = None
    n: int | None = None
    users: "IdsLike | None" = None
    visitors: Sequence[Visitor] | None = None
    similar_to: Ids | None = None
    run: Run | Frame | None = None
    rules: Mapping[str, Any] = field(default_factory=dict)
    items: Items | Frame | None = None
    strength: float | None = None
    explain: bool = False
    now: Moment | None = None
    forecast: ForecastOptions | None = None
    explore: Exploration | None = None

    def __post_init__(self) -> None:
        if self.n is not None:
            require_list_length(self.n)
        if self.rules:
            given = {name: rule for name, rule in self.rules.items() if _asks(name, rule)}
            object.__setattr__(self, "rules", given)

    def refuse(self, situation: str, *names: str) -> None:
        """Refuse any of these fields or rules that was given, since ignoring it would mislead."""
        for name in names:
            if name in self.rules or getattr(self, name, None) is not None:
                flag = _FLAGS.get(name, name)
                raise SettingError(f"{flag} has no use {situation}. Leave it out.")


def _asks(name: str, rule: Any) -> bool:
    """An empty `only` allows nothing, but to exclude no tag is no rule."""
    return rule is not None and rule is not False and (name != "exclude_tags" or len(rule) > 0)
