"""The three things that a check can say."""

from collections.abc import Iterable
from typing import Final, Literal, TypeAlias

Verdict: TypeAlias = Literal["holds", "broken", "too little to tell"]
HOLDS: Final = "holds"
BROKEN: Final = "broken"
TOO_LITTLE: Final = "too little to tell"


def worst(verdicts: Iterable[Verdict | None]) -> Verdict:
    """Return what several checks say together. Where none was made, nothing holds.

    >>> worst([HOLDS, None]), worst([HOLDS, TOO_LITTLE]), worst([])
    ('holds', 'too little to tell', 'too little to tell')
    """
    given = set(verdicts) - {None}
    return BROKEN if BROKEN in given else HOLDS if given == {HOLDS} else TOO_LITTLE
