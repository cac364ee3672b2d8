"""How to serve, whatever the model."""

from dataclasses import dataclass
from pathlib import Path

from rankwise.serve.limits import Limits


@dataclass(frozen=True)
class Options:
    """What the operator chose.

    Attributes:
        limits: What one request may ask for.
        token: The bearer token to require, if any.
        log: The file to add served lists to, if any.
        hosts: The only names in a Host header to answer for. None allows any.
    """

    limits: Limits
    token: str | None = None
    log: Path | None = None
    hosts: list[str] | None = None
