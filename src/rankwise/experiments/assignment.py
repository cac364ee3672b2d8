"""Which arm of an experiment a user is in. It follows from a hash, so nothing is remembered."""

import hashlib
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from rankwise.core.errors import SettingError, require_choice

CONTROL = "control"
MOST_ARMS = 50
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Assignment:
    """An experiment's name, and the share of each of its arms. The control has what is left.

    Each other arm owns an equal stretch of the hash's range, and fills it from the start. So
    raising a share takes users only from the control, while every arm fits its stretch. Arms that
    need more draw lots with the control for the users who are left (rendezvous hashing). Either
    way, raising an arm's share moves nobody out of it.

    >>> [Assignment("spring", {"new": share}).arm_of("ann") for share in (0.0, 1.0)]
    ['control', 'new']
    """

    name: str
    shares: Mapping[str, float]

    def __post_init__(self) -> None:
        all_shares([CONTROL, *self.shares], self.shares)

    def arm_of(self, unit: object) -> str:
        """Return the arm of a user or a session. 7 and "7" are the same one."""
        arms = sorted(self.shares)
        stretch, within = divmod(uniform(self.name, unit) * len(arms), 1)
        if arms and within < self.shares[arms[int(stretch)]] * len(arms):
            return arms[int(stretch)]
        unmet = {arm: self.shares[arm] - 1 / len(arms) for arm in arms}
        unmet[CONTROL] = 1 - sum(self.shares.values())
        waits = {
            arm: -math.log(uniform(self.name, unit, arm)) / share
            for arm, share in unmet.items()
            if share > 0
        }
        return min(waits, key=waits.__getitem__, default=CONTROL)


def uniform(*keys: object) -> float:
    """Return a number between 0 and 1 that only the keys' text decides, on any machine."""
    digest = hashlib.blake2b(ascii([str(key) for key in keys]).encode(), digest_size=6).digest()
    return (int.from_bytes(digest, "big") + 0.5) / 2**48


def all_shares(arms: Sequence[str], given: Mapping[str, float]) -> dict[str, float]:
    """Return every arm's share. Those that are not given one divide what is left evenly.

    >>> all_shares(["control", "a", "b"], {"a": 0.5})
    {'control': 0.25, 'a': 0.5, 'b': 0.25}
    """
    if len(set(arms)) < len(arms):
        raise SettingError(f"Two arms have one name, among {', '.join(arms)}. Rename one.")
    for arm, share in given.items():
        require_choice("arm", arm, arms)
        if not 0 <= share <= 1:
            raise SettingError(f"The share of {arm} must be from 0 to 1, not {share:g}.")
    left, others = 1 - sum(given.values()), len(arms) - len(given)
    if left < -_ROUNDING or (left > _ROUNDING and not others):
        raise SettingError(f"The arms' shares add up to {1 - left:g}. Make them add up to 1.")
    return {arm: given[arm] if arm in given else max(left, 0) / others for arm in arms}


def parse_shares(pairs: Sequence[str]) -> dict[str, float]:
    """Read the values of --share.

    >>> parse_shares(["new=0.3", "other=10%"])
    {'new': 0.3, 'other': 0.1}
    """
    shares = {}
    for pair in pairs:
        arm, _, share = (part.strip() for part in pair.rpartition("="))
        try:
            shares[arm] = float(share[:-1]) / 100 if share.endswith("%") else float(share)
        except ValueError:
            arm = ""
        if not arm:
            raise SettingError(f"--share takes an arm and its share, as in new=0.3, not {pair!r}.")
    return shares
