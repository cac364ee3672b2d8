"""A report: one HTML page that needs no other file, no script and no network."""

import base64
import math
import platform
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import polars as pl

from rankwise.core.types import PathLike
from rankwise.core.version import __version__
from rankwise.io.atomic import atomic_path, write_text
from rankwise.io.writers import without_formulas
from rankwise.reports.figures import to_png
from rankwise.reports.folders import make_folder
from rankwise.reports.provenance import provenance

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Block: TypeAlias = "str | Bullets | Cards | Code | Facts | Folded | Lists | Plot | ReportTable"

_LEAST_PIXELS_PER_INCH = 80  # at which a 9-point label is 10 pixels high


@dataclass(frozen=True)
class Bullets:
    """A list of short points."""

    lines: Sequence[str]


@dataclass(frozen=True)
class Code:
    """A command or other text to be copied as it is."""

    text: str


@dataclass(frozen=True)
class Card:
    """One large figure, with a label above it and a remark below."""

    label: str
    value: str
    remark: str = ""


@dataclass(frozen=True)
class Cards:
    """Cards in a row."""

    cards: Sequence[Card]


@dataclass(frozen=True)
class Facts:
    """Names and their values, such as settings."""

    facts: Mapping[str, Any]


@dataclass(frozen=True)
class Folded:
    """Blocks that stay closed until the reader opens them."""

    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Entry:
    """One item of a ranked list, which stands out if it is marked."""

    text: str
    detail: str = ""
    marked: bool = False


@dataclass(frozen=True)
class Lists:
    """Ranked lists side by side, under their headings."""

    lists: Mapping[str, Sequence[Entry]]
    caption: str = ""


@dataclass(frozen=True)
class Plot:
    """A figure, which is also written to figures/<name>.png."""

    name: str
    figure: "Figure"
    caption: str

    @property
    def legible_width(self) -> int:
        """The fewest CSS pixels to show it in. On a narrower screen it scrolls sideways."""
        return round(self.figure.get_figwidth() * _LEAST_PIXELS_PER_INCH)


@dataclass(frozen=True)
class ReportTable:
    """A frame, which is also written to tables/<name>.csv for spreadsheets.

    `formats` gives columns their format specs, such as "+.1%". `best` names the columns whose
    highest or lowest value is set in bold.
    """

    name: str
    frame: pl.DataFrame
    caption: str = ""
    formats: Mapping[str, str] = field(default_factory=dict)
    best: Mapping[str, Literal["max", "min"]] = field(default_factory=dict)

    def cells(self) -> list[list[tuple[str, bool]]]:
        """Return each cell's text, and whether it is the best of its column."""
        best = {name: getattr(self.frame[name], end)() for name, end in self.best.items()}

        def cell(name: str, value: Any) -> tuple[str, bool]:
            is_best = value is not None and value == best.get(name)
            return _format(value, self.formats.get(name)), is_best

        return [[cell(*each) for each in row.items()] for row in self.frame.iter_rows(named=True)]


@dataclass(frozen=True)
class Section:
    """A heading and its blocks. A plain string is a paragraph."""

    title: str
    blocks: Sequence[Block]


def write_report(
    folder: PathLike, title: str, lead: str, sections: Sequence[Section], inputs: Mapping[str, str]
) -> Path:
    """Write report.html, with its figures and tables beside it, and return its path.

    Args:
        folder: Where to write. It is made if need be.
        title: The page's heading.
        lead: The sentence under it.
        sections: The rest, in order.
        inputs: What it was made from, to stand at its foot with the command, version and date.

    >>> sections = [Section("Findings", ["Nothing moved."])]
    >>> write_report(getfixture("tmp_path"), "Check", "Of the lists.", sections, {}).name
    'report.html'
    """
    from jinja2 import Environment, PackageLoader, StrictUndefined

    images = {}
    for block in _blocks_in(sections):
        if isinstance(block, Plot):
            png = to_png(block.figure)
            images[id(block)] = base64.b64encode(png).decode()
            with atomic_path(_side_file(folder, "figures", block.name, "png")) as partial:
                partial.write_bytes(png)
        elif isinstance(block, ReportTable):
            text = without_formulas(block.frame).write_csv()
            write_text(_side_file(folder, "tables", block.name, "csv"), text)
    environment = Environment(
        loader=PackageLoader("rankwise.reports"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["kind"] = lambda block: type(block).__name__
    environment.filters["image"] = lambda block: images[id(block)]
    template = environment.get_template("report.html")
    path = make_folder(folder) / "report.html"
    origin = Facts({**inputs, **provenance()})
    write_text(path, template.render(title=title, lead=lead, sections=sections, origin=origin))
    return path


def versions(*packages: str) -> dict[str, str]:
    """Return the releases of rankwise, Python, the numerical core and any other packages."""
    named = ["numpy", "scipy", "numba", "polars", *packages]
    own = {"rankwise": __version__, "python": platform.python_version()}
    return own | {name: metadata.version(name) for name in named}


def signed(value: float, spec: str = ".1%") -> str:
    """Format a change with its sign, and a true minus.

    >>> signed(-0.034), signed(0.1, ".2f")
    ('−3.4%', '+0.10')
    """
    return _format(value, f"+z{spec}")


def _blocks_in(parts: Sequence["Section | Block"]) -> Iterator[Block]:
    for part in parts:
        yield from _blocks_in(part.blocks) if isinstance(part, Section | Folded) else [part]


def _side_file(folder: PathLike, kind: str, name: str, extension: str) -> Path:
    stem = re.sub(r"[^\w@=.]+", "-", name).strip("-.")[:120]
    return make_folder(Path(folder, kind)) / f"{stem}.{extension}"


def _format(value: Any, spec: str | None) -> str:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return "–"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int | float):
        default = "," if isinstance(value, int) else ".4f"
        return format(value, spec or default).replace("-", "−")
    return str(value)
