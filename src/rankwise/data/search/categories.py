"""Categorical features: text values, and the codes that stand for them in a feature matrix."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from rankwise.core.errors import InputError
from rankwise.core.types import Singles
from rankwise.data.ids import id_text

MOST_CATEGORIES = 100_000


def category_text(cells: pl.Series) -> pl.Series:
    """Spell each value alike, however its file typed it. An empty cell is null.

    >>> category_text(pl.Series([" red", "7.0", "007", "TRUE", ""])).to_list()
    ['red', '7', '007', 'true', None]
    """
    text = id_text(cells.fill_nan(None) if cells.dtype.is_float() else cells).str.strip_chars()
    text = text.str.replace(r"^(-?\d+)\.0$", "${1}")
    text = text.str.replace(r"^(?i)true$", "true").str.replace(r"^(?i)false$", "false")
    return text.replace("", None)


def encode_categories(name: str, text: pl.Series) -> tuple[list[str], Singles]:
    """Return a feature's categories, commonest first, and each row's code or NaN.

    >>> categories, codes = encode_categories("colour", pl.Series(["red", "blue", None, "blue"]))
    >>> categories, codes.tolist()
    (['blue', 'red'], [1.0, 0.0, nan, 0.0])
    """
    counts = text.drop_nulls().alias("category").value_counts()
    if counts.height > MOST_CATEGORIES:
        raise InputError(
            f"The feature {name} has more than {MOST_CATEGORIES:,} categories, which is the "
            f"limit. Group the rare ones, or leave it out with --ignore {name}."
        )
    categories = counts.sort("count", "category", descending=[True, False])["category"]
    codes = text.cast(pl.Enum(categories)).to_physical().cast(pl.Float32)
    return categories.to_list(), codes.to_numpy()


def recode(column: Singles, have: Sequence[str] | None, wanted: Sequence[str]) -> Singles:
    """Turn codes of `have`, or plain numbers, into codes of `wanted`. An unseen value is NaN.

    >>> recode(np.float32([0, 1, 1]), ["red", "pink"], ["blue", "red"]).tolist()
    [1.0, nan, nan]
    >>> recode(np.float32([7, 3]), None, ["3", "7"]).tolist()
    [1.0, 0.0]
    """
    code_of = {category: code for code, category in enumerate(wanted)}
    present = ~np.isnan(column)
    distinct, which = np.unique(column[present], return_inverse=True)
    if have is None:
        texts = [np.format_float_positional(number, trim="-") for number in distinct]
    else:
        texts = [have[int(code)] for code in distinct]
    codes = np.full(len(column), np.nan, np.float32)
    codes[present] = np.array([code_of.get(text, np.nan) for text in texts], np.float32)[which]
    return codes
