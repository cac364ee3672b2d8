"""Features for an imported model that knows its columns only by their order."""

from rankwise.core.limits import MAX_FEATURES
from rankwise.core.progress import note
from rankwise.core.stored import require
from rankwise.data.search.features import Features


def positional_features(system: str, columns: int, first_is_used: bool) -> Features:
    """Number the columns as a LETOR file's features, and say which number the first one gets.

    Given such a file itself, a tool keeps an empty column for the absent feature 0.

    >>> positional_features("XGBoost", 2, first_is_used=True).numbers
    [1, 2]
    """
    require(0 < columns <= MAX_FEATURES, f"it has no features, or more than {MAX_FEATURES:,}")
    first = int(first_is_used)
    note(
        f"The {system} model has no feature names. Its first column is taken for feature {first}, "
        f"unless the data's own numbers show otherwise. In a table, name it f{first}, and so on."
    )
    return Features.numbered(list(range(first, first + columns)))
