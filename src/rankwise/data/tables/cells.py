"""Cells that hold several values: typed lists, printed lists, and words with a mark between."""

import ast
import json
import re
from contextlib import suppress
from typing import Any

import polars as pl

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
# As JSON, Python, NumPy, PostgreSQL, R and Spark print a list.
_PRINTED = r"(?s)^(\[.*\]|\{.*\}|\(['\"\d].*\)|(c|array|WrappedArray|List)\(.*\)|set\(\))$"
_WRAPPERS = r"^(c|array|WrappedArray|List|set)\(|, dtype=.*|np\.\w+\("
_VALUE = rf"u?({_QUOTED})|[^\s,;|\[\](){{}}]([^,;|\[\]{{}}]*[^\s,;|\[\]{{}}])?"


def is_printed(text: pl.Series) -> pl.Series:
    """Mark the cells that hold a printed list."""
    return text.str.contains(_PRINTED).fill_null(False)


def printed_values(text: pl.Series) -> pl.Series:
    """Return the values of each printed list, however deep they lie in it.

    >>> printed_values(pl.Series(["[Drama, War]", "['a, b' 'c']", "[[5 41], [7]]"])).to_list()
    [['Drama', 'War'], ['a, b', 'c'], ['5', '41', '7']]
    """
    cell, value = pl.col("cell"), pl.element()
    bare = cell.str.replace_all(_WRAPPERS, "[").str.head(-1)
    numeric = bare.str.extract_all(r"[^\s,;|\[\](){}]+")
    escaped = value.str.replace(r"^u", "").str.slice(1).str.head(-1)
    unquoted = escaped.str.replace_all(r"""\\(['"\\/])""", "${1}")
    is_quoted = value.str.contains(rf"^u?({_QUOTED})$")
    words = bare.str.extract_all(_VALUE).list.eval(
        pl.when(is_quoted).then(unquoted).otherwise(value)
    )
    values = pl.when(bare.str.contains(r"^[-+\d\s.,eE\[\](){}]*$")).then(numeric).otherwise(words)
    return text.to_frame("cell").select(values.alias(text.name)).to_series()


def printed_object(text: str) -> Any:
    """Return what JSON or Python printed as this text, or else None."""
    text = re.sub(r"np\.\w+\(([^()]*)\)", r"\1", text)
    text = re.sub(r"\{([-\d., eE]+)\}", r"[\1]", text)  # Spark's pair, which is no set
    for parse in (json.loads, ast.literal_eval):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return parse(text)
    return None
