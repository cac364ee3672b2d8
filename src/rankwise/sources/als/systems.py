"""The linear systems of one half-step, in the form that iALS and RankALS share.

With the other side's vectors x held fixed, row r's vector v solves

    (scaleᵣ·G + ridgeᵣ·I + Σₑ weightₑ·xₑxₑᵀ) v = Σₑ targetₑ·xₑ + extraᵣ

where e runs over the row's entries, and G is one matrix for all rows.
"""

from typing import NamedTuple, Protocol

from rankwise.core.types import Codes, Doubles, Offsets, Singles


class Systems(NamedTuple):
    offsets: Offsets
    column: Codes
    weight: Singles  # above 0
    target: Singles
    scale: Singles
    ridge: Singles


class Solver(Protocol):
    def solve(
        self,
        fixed: Singles,
        shared: Doubles,
        extra: Singles | None,
        out: Singles,
        fully: bool = False,
        pull: Doubles | None = None,
    ) -> Singles:
        """Solve each row into `out`, which holds its last solution, and return Σₑ weightₑ·xₑ·v.

        An iterative solver only improves on `out`, unless told to solve `fully`. With `pull`,
        each row's right side also gains its last solution @ pull.
        """
