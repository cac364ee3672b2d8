"""What each entry of a run adds to its item's fused score, before the run's weight."""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real

import numpy as np

from rankwise.core.errors import InputError, SettingError, require_choice
from rankwise.core.ragged import place_in_row, row_of_each
from rankwise.core.types import Doubles
from rankwise.data.run import Run

METHODS = ["rrf", "wsum"]
_USUAL_K = 60  # Cormack, Clarke and Büttcher (2009)


def _highest(run: Run) -> Doubles:
    return run.score[np.repeat(run.offsets[:-1], run.lengths)]


def _lowest(run: Run) -> Doubles:
    return run.score[np.repeat(run.offsets[1:] - 1, run.lengths)]


def _totals(run: Run, values: Doubles) -> Doubles:
    row = row_of_each(run.offsets)
    return np.asarray(np.bincount(row, values, len(run))[row], np.float64)


def _ratio(values: Doubles, scale: Doubles) -> Doubles:
    """A list whose scores are all the same has no scale, and gives 0."""
    return np.asarray(values / np.where(scale > 0, scale, np.inf))


def _min_max(run: Run) -> Doubles:
    lowest = _lowest(run)
    return _ratio(run.score - lowest, _highest(run) - lowest)


def _max(run: Run) -> Doubles:
    highest = _highest(run)
    if ((highest <= 0) & (run.score < 0)).any():
        raise InputError("--norm max needs a score above 0 in each list. Use --norm min-max.")
    return _ratio(run.score, highest)


def _sum(run: Run) -> Doubles:
    shifted = run.score - _lowest(run)
    return _ratio(shifted, _totals(run, shifted))


def _z_score(run: Run) -> Doubles:
    # Starting from 0 to 1 keeps equal scores exactly equal to their mean.
    scaled, lengths = _min_max(run), np.repeat(run.lengths, run.lengths)
    centred = scaled - _totals(run, scaled) / lengths
    return _ratio(centred, np.sqrt(_totals(run, centred**2) / lengths))


def _rank(run: Run) -> Doubles:
    return np.asarray(1 - place_in_row(run.offsets) / np.repeat(run.lengths, run.lengths))


NORMS: dict[str, Callable[[Run], Doubles]] = {
    "min-max": _min_max,
    "z-score": _z_score,
    "max": _max,
    "sum": _sum,
    "rank": _rank,
    "none": lambda run: run.score,
}
_OTHER_SPELLING = {"minmax": "min-max", "zscore": "z-score", "zmuv": "z-score"}


@dataclass(frozen=True)
class Voting:
    """How runs vote: by reciprocal rank with the constant `k`, or by scores under a `norm`."""

    k: float | None
    norm: str | None

    @staticmethod
    def of(method: str | None, k: float | None, norm: str | None, usual: str) -> "Voting":
        """Check the settings. With no method, `k` means rrf, `norm` means wsum, or else `usual`.

        >>> Voting.of(None, None, "zmuv", "rrf")
        Voting(k=None, norm='z-score')
        """
        if method is None:
            method = "wsum" if norm is not None else "rrf" if k is not None else usual
        require_choice("fusion method", method, METHODS)
        if method == "wsum":
            if k is not None:
                raise SettingError("--k is for --method rrf, which takes no --norm. Leave one out.")
            norm = _OTHER_SPELLING.get(norm or "", norm or "min-max")
            require_choice("norm", norm, NORMS)
            return Voting(None, norm)
        if norm is not None:
            raise SettingError(
                "rrf reads ranks, not scores. Leave out --norm, or use --method wsum."
            )
        if k is not None and not (isinstance(k, Real) and 0 <= k < np.inf):
            raise SettingError(f"--k must be a number of 0 or more, not {k}.")
        return Voting(_USUAL_K if k is None else k, None)

    def votes(self, name: str, run: Run) -> Doubles:
        """Return a vote for each of the run's entries. Errors call it by `name`."""
        if self.norm is None:
            assert self.k is not None
            return np.asarray(1 / (place_in_row(run.offsets) + (self.k + 1)))
        if self.norm != "rank":
            _require_falling(name, run)
        return NORMS[self.norm](run)


def _require_falling(name: str, run: Run) -> None:
    rises = np.append(False, run.score[1:] > run.score[:-1])
    starts = run.offsets[:-1]
    rises[starts[starts < len(rises)]] = False
    if rises.any():
        query = run.queries.text[int(row_of_each(run.offsets)[rises.argmax()])]
        raise InputError(
            f"The scores of {name} rise with rank for the query {query}, as distances do, so a sum "
            "of them would turn its order round. Use --method rrf, or --norm rank."
        )
