"""How diverse the lists should be, and by which measure."""

from dataclasses import dataclass
from functools import cached_property

from rankwise.core.errors import SettingError
from rankwise.measures.measure import Measure
from rankwise.measures.record import Need
from rankwise.model.settings import NonNegative, Positive, Share, check_setting

CANDIDATES_PER_PLACE = 5


@dataclass(frozen=True)
class DiversityGoal:
    """Exactly one of a strength, a gain and a budget, for lists of n. See `Diversified`.

    >>> DiversityGoal(n=10, gain=0.1).measure.heading
    'ILD@10'
    """

    n: int
    strength: float | None = None
    gain: float | None = None
    budget: float | None = None
    gain_of: str | None = None
    scale: float | None = None
    candidates: int | None = None

    def __post_init__(self) -> None:
        if [self.strength, self.gain, self.budget].count(None) != 2:
            raise SettingError(
                "Say how diverse the lists should be with exactly one of --gain (such as 0.10 more "
                "ILD), --budget (such as 0.02 of nDCG) and --strength."
            )
        check_setting("gain", self.gain, NonNegative | None)
        check_setting("budget", self.budget, Share | None)
        check_setting("strength", self.strength, NonNegative | None)
        check_setting("scale", self.scale, Positive | None)
        if self.depth < self.n:
            raise SettingError(f"candidates must be at least n, {self.n}, not {self.candidates}.")
        if self.gain_of is not None:
            _require_within_a_list(self.measure, self.n)

    @property
    def depth(self) -> int:
        """How many candidates a method chooses among."""
        return self.candidates or CANDIDATES_PER_PLACE * self.n

    @cached_property
    def measure(self) -> Measure:
        """What a gain is of."""
        return Measure.parse(f"ild@{self.n}" if self.gain_of is None else self.gain_of)


def _require_within_a_list(measure: Measure, n: int) -> None:
    if not measure.is_distance or list(measure.needs) != [Need.ITEMS]:
        raise SettingError(
            f"--gain-of takes a measure of the distances within a list, such as eild@{n} or "
            f"ild@{min(n, 5)}, not {measure.text}."
        )
    if not 2 <= (measure.cutoff or n) <= n:
        raise SettingError(
            f"--gain-of {measure.text} needs a cutoff from 2 to the lists' length, {n}. "
            "Change it, or -n."
        )
