"""The one place that lifts what an older format stored to what this release expects.

A model file is a tree of parts, each a kind and its fields. Parts are lifted from the leaves up,
so a step sees its inner parts as today's objects. A kind with no step is unchanged.
"""

from rankwise.core.stored import Stored
from rankwise.formats.migrations import diversity, forecasters, recommenders, stacks
from rankwise.io.container import FORMAT_VERSION
from rankwise.model.state import Fields, Step

_RANKERS = ["column", "imported-linear", "imported-trees", "lambdamart", "ranknet", "ranksvm"]


def _with_ties_in_file_order(fields: Fields) -> Fields:
    """A wrapper's unfitted template has given no answers, and so has none to keep."""
    return fields | {"ties": "file"} if "features_" in fields else fields


_RANKERS_FROM_2: dict[str, Step] = dict.fromkeys(_RANKERS, _with_ties_in_file_order)
# The steps that lift each format to the next.
_STEPS = {
    1: recommenders.FROM_1 | diversity.FROM_1 | forecasters.FROM_1,
    2: recommenders.FROM_2
    | diversity.FROM_2
    | forecasters.FROM_2
    | stacks.FROM_2
    | _RANKERS_FROM_2,
}


def lift(kind: str, fields: Fields, *, stored_format: int) -> Fields | Stored:
    """Return a part's fields as the current format has them, or the part that takes its place."""
    for version in range(stored_format, FORMAT_VERSION):
        if kind in _STEPS[version]:
            lifted = _STEPS[version][kind](fields)
            if isinstance(lifted, Stored):
                return lifted
            fields = lifted
    return fields
