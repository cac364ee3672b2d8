"""How to serve, whatever the model."""

from dataclasses import dataclass, field
from pathlib import Path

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
    """

    limits: Limits
    token: str | None = None
    log: Path | None = None
    store: str | None = field(default=None, repr=False)
    hosts: list[str] | None = None
    trial: Trial | None = None
