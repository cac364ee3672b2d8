"""Steps for the parts that rankers store."""

from rankwise.model.state import Fields, Step

_RANKERS = ["column", "imported-linear", "imported-trees", "lambdamart", "ranknet", "ranksvm"]


def _with_ties_in_file_order(fields: Fields) -> Fields:
    """A wrapper's unfitted template has given no answers, and so has none to keep."""
    return fields | {"ties": "file"} if "features_" in fields else fields


FROM_1: dict[str, Step] = {}

FROM_2: dict[str, Step] = dict.fromkeys(_RANKERS, _with_ties_in_file_order)
