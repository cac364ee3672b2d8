"""Plots, drawn without pyplot and without touching Matplotlib's settings."""

import io
import warnings
from collections.abc import Iterable
from typing import TYPE_CHECKING, Literal

from rankwise.core.types import Array

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

INK, MUTED, GRID = "#1c2430", "#66707d", "#e6e9ee"
# Okabe and Ito's colours, which colour-blind readers can tell apart, then four more.
_COLOURS = [
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"),
    *("#332288", "#882255", "#999933", "#555555"),
]
_MARKERS = "os^DvPX"


def colour(index: int) -> str:
    """Return the colour of the series at this position.

    >>> colour(0)
    '#0072b2'
    """
    return _COLOURS[index % len(_COLOURS)]


def marker(index: int) -> str:
    """Return the marker of the series at this position.

    >>> marker(1)
    's'
    """
    return _MARKERS[index % len(_MARKERS)]


def plain(text: object) -> str:
    r"""Make text safe as a label: Matplotlib would read what is between dollar signs as maths.

    >>> print(plain("from $5 to $6"))
    from \$5 to \$6
    """
    return str(text).replace("$", r"\$")


def new_figure(
    panels: int = 1,
    *,
    columns: int | None = None,
    width: float = 9.0,
    height: float = 4.2,
    share_x: bool = False,
    share_y: bool = False,
) -> tuple["Figure", list["Axes"]]:
    """Return a figure and its panels in reading order.

    Args:
        panels: How many plots it holds.
        columns: How many stand side by side. By default, all.
        width: The whole figure's, in inches.
        height: One row's, in inches.
        share_x: Whether the panels have one horizontal scale.
        share_y: Whether they have one vertical scale.

    >>> figure, panels = new_figure(3, columns=2, height=2)
    >>> len(panels), float(figure.get_figheight())
    (3, 4.0)
    """
    from matplotlib.figure import Figure

    columns = min(columns or panels, panels)
    rows = -(-panels // columns)
    figure = Figure(figsize=(width, height * rows), layout="constrained", facecolor="white")
    grid = figure.subplots(rows, columns, squeeze=False, sharex=share_x, sharey=share_y)
    for spare in grid.flat[panels:]:
        spare.remove()
    for axes in grid.flat[:panels]:
        axes.spines[["top", "right"]].set_visible(False)
        axes.spines[["left", "bottom"]].set_color("#b9c0ca")
        axes.tick_params(colors=MUTED, labelcolor=INK, labelsize=9, length=3)
        axes.grid(color=GRID, linewidth=0.8)
        axes.set_axisbelow(True)
    return figure, list(grid.flat[:panels])


def label(axes: "Axes", *, title: str = "", x: str = "", y: str = "") -> None:
    """Give a panel its title and the names of its axes, which may be users' text."""
    axes.set_title(plain(title), loc="left", fontsize=10.5, fontweight="bold", color=INK)
    axes.set_xlabel(plain(x), fontsize=9.5, color=INK)
    axes.set_ylabel(plain(y), fontsize=9.5, color=INK)


def legend(axes: "Axes", where: Literal["best", "upper left"] = "best") -> None:
    """List the labelled lines. Their labels must have gone through `plain`."""
    if axes.get_legend_handles_labels()[0]:
        axes.legend(loc=where, fontsize=8.5, frameon=False, labelcolor=INK)


def intervals(
    axes: "Axes", names: Iterable[str], value: Array, low: Array, high: Array, colours: list[str]
) -> None:
    """Draw a dot and its interval on each row, from the top down."""
    rows = range(len(value))
    axes.hlines(rows, low, high, colors=colours, linewidth=2)
    axes.scatter(value, rows, color=colours, zorder=3)
    axes.set_yticks(rows, [plain(name) for name in names])
    axes.set_ylim(len(value) - 0.4, -0.6)
    axes.grid(axis="y", visible=False)


def to_png(figure: "Figure", dpi: int = 150) -> bytes:
    """Return a figure as a PNG file's bytes, which are the same from run to run."""
    image = io.BytesIO()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        figure.savefig(image, format="png", dpi=dpi, metadata={"Software": None})
    return image.getvalue()
