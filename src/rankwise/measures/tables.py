"""Rows of text as an aligned table or as LaTeX. Users' text stays text in both."""

from collections.abc import Sequence

_LATEX = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        # At the start of a row, the line break before it would take these as its arguments.
        "[": "{[}",
        "*": "{*}",
    }
)


def visible(text: str) -> str:
    r"""Spell out control characters.

    >>> print(visible("a\x1b[0m"))
    a\x1b[0m
    """
    return "".join(sign if sign.isprintable() else repr(sign)[1:-1] for sign in text)


def escape_latex(text: str) -> str:
    r"""Make text safe to put in a LaTeX table.

    >>> print(escape_latex(r"50%_\input{x}"))
    50\%\_\textbackslash{}input\{x\}
    """
    return visible(text).translate(_LATEX)


def aligned(rows: Sequence[Sequence[str]]) -> str:
    """Lay out a header and its rows in columns."""
    cells = [[visible(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def tabular(rows: Sequence[Sequence[str]]) -> str:
    """Wrap a header and rows that are already LaTeX in a table that needs no package."""
    header, *body = (" & ".join(row) + r" \\" for row in rows)
    opening = rf"\begin{{tabular}}{{{'l' * len(rows[0])}}}"
    return "\n".join(
        [opening, r"\hline", header, r"\hline", *body, r"\hline", r"\end{tabular}", ""]
    )
