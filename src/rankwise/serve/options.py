"""How to serve, whatever the model."""

from dataclasses import dataclass, field
from os import PathLike

from rankwise.core.errors import SettingError
from rankwise.serve.limits import Limits
from rankwise.serve.trial import Trial


@dataclass(frozen=True)
class Options:
    """What the operator chose.

    Attributes:
        limits: What one request may ask for.
        token: The bearer token to require, if any.
        log: The file to add served lists to, if any.
        store: The SQLite file or PostgreSQL URL of a store, if any.
        hosts: The only names in a Host header to answer for. None allows any.
        trial: The experiment to run, if any.
        explore: The share of places that go to items with little exposure.
    """

    limits: Limits
    token: str | None = None
    log: str | PathLike[str] | None = None
    store: str | None = field(default=None, repr=False)
    hosts: list[str] | None = None
    trial: Trial | None = None
    explore: float = 0.0

    def __post_init__(self) -> None:
        if not 0 <= self.explore <= 1:
            raise SettingError(f"--explore takes a share from 0 to 1, not {self.explore}.")
        if self.explore and self.trial is not None and self.trial.interleave:
            raise SettingError(
                "--interleave moves items, which would falsify the chances that --explore logs. "
                "Leave one out."
            )
