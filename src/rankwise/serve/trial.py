"""The experiment that an operator asks a server to run."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from rankwise.core.errors import SettingError
from rankwise.experiments.assignment import CONTROL, MOST_ARMS, Assignment, all_shares

_NAME = re.compile(r"[\w.-]{1,40}")
_STRENGTH = "strength:"


@dataclass(frozen=True)
class Trial:
    """An experiment, apart from its models.

    Attributes:
        name: It decides who is in which arm.
        shares: Every arm's, the control's first.
        strengths: Of the arms that are the control's model at another strength.
        interleave: Whether everyone gets a draft of both arms' lists.
    """

    name: str
    shares: dict[str, float]
    strengths: dict[str, float]
    interleave: bool

    @cached_property
    def assignment(self) -> Assignment:
        others = {arm: share for arm, share in self.shares.items() if arm != CONTROL}
        return Assignment(self.name, others)

    @staticmethod
    def of(
        arms: Mapping[str, object],
        shares: Mapping[str, float],
        interleave: bool,
        name: str | None,
        control: Path | None = None,
    ) -> "Trial | None":
        """Check a request for an experiment, if there is one.

        Args:
            arms: Each arm's model, file or strength.
            shares: Of some arms. The others divide the rest evenly.
            interleave: As above.
            name: By default it is made of the arms' names, their files' names and their strengths.
                So a retrained file or a new share keeps everyone's arm, and other arms do not.
            control: The first model's file.

        >>> Trial.of({"new": Path("models/b.rw"), "calm": 0.5}, {}, False, None, Path("a.rw")).name
        'calm=0.5,control=a.rw,new=b.rw'
        """
        if not arms:
            if shares or interleave or name is not None:
                raise SettingError("An experiment needs another arm. Add --arm NAME=MODEL.")
            return None
        if len(arms) >= MOST_ARMS:
            raise SettingError(f"An experiment may have up to {MOST_ARMS} arms.")
        for arm in arms:
            if arm == CONTROL or not _NAME.fullmatch(arm):
                raise SettingError(
                    f"An arm cannot be called {arm!r}. Use up to 40 letters, digits and hyphens. "
                    f"The first model is the {CONTROL}."
                )
        if interleave and (len(arms) > 1 or shares):
            raise SettingError(
                "--interleave shows everyone both of two arms. Give one --arm, and no --share."
            )
        strengths = {arm: float(own) for arm, own in arms.items() if isinstance(own, int | float)}
        if not all(0 <= strength < math.inf for strength in strengths.values()):
            raise SettingError("An arm's strength must be a number from 0 up.")
        files = {
            arm: own.name
            for arm, own in {CONTROL: control, **arms}.items()
            if isinstance(own, Path)
        }
        made_of = dict.fromkeys(arms, "model") | files | strengths
        usual = ",".join(f"{arm}={made_of[arm]}" for arm in sorted(made_of))
        return Trial(name or usual, all_shares([CONTROL, *arms], shares), strengths, interleave)


def parse_arms(pairs: Sequence[str]) -> dict[str, Path | float]:
    """Read the values of --arm.

    >>> parse_arms(["calm=strength:0.5"])
    {'calm': 0.5}
    """
    arms: dict[str, Path | float] = {}
    for pair in pairs:
        name, _, given = pair.partition("=")
        problem = f"--arm takes NAME=MODEL or NAME=strength:0.5, each name once, not {pair!r}."
        if not given or name in arms:
            raise SettingError(problem)
        try:
            is_strength = given.startswith(_STRENGTH)
            arms[name] = float(given.removeprefix(_STRENGTH)) if is_strength else Path(given)
        except ValueError:
            raise SettingError(problem) from None
    return arms
