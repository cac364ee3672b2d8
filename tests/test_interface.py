"""The names, arguments, flags, routes and columns that the manual shows.

A name is recorded once the manual shows it, and then it stays. All others may change freely.
"""

import inspect
import re
from pathlib import Path

import pytest
from typer.main import get_command

import rankwise as rw
from docs.generate import on_page_markdown
from rankwise.cli.main import build_app
from rankwise.diversity import METHODS
from rankwise.forecast import methods
from rankwise.formats.exporting import FORMATS
from rankwise.formats.names import MODEL_NAMES
from tests.models import films, fitted, queries

SNAPSHOT = Path(__file__).with_name("interface.txt")
ROOT = Path(__file__).parents[1]

MANUAL = "\n".join(
    page.read_text(encoding="utf-8")
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    if page.name != "architecture.md"
)
CODE = "\n".join(re.findall(r"```.*?```|`[^`]+`", MANUAL, flags=re.DOTALL))
# The generated reference adds every flag and public name.
CODE += " ".join(["", *re.findall(r"--[\w-]+", on_page_markdown(MANUAL)), *rw.__all__])
WORDS = set(re.findall(r"\w+", CODE)) | set(re.findall(r"[\w/-]+", CODE))
FLAGS = {flag.replace("-", "_") for flag in re.findall(r"--([\w-]+)", CODE)} | {"exclude_tags"}
KEYWORDS = set(re.findall(r"[\s(`](\w+)[=`]", CODE)) | FLAGS  # Python's arguments follow the flags
NOT_METHODS = {"lists", "grades", "columns", "keep"}  # fields and values that share a method's name
METHODS_SHOWN = set(re.findall(r"[.`](\w+)[(`]", CODE)) - NOT_METHODS


def arguments(name, function):
    yield name
    for at, parameter in enumerate(inspect.signature(function).parameters.values()):
        by_place = parameter.kind is parameter.POSITIONAL_OR_KEYWORD
        place = f" at {at}" if by_place else ""
        default = "" if parameter.default is parameter.empty else f" = {parameter.default!r}"
        if parameter.name in (WORDS if by_place else KEYWORDS) - {"self"}:
            yield f"{name}({parameter.name}{place}{default})"


def methods_of(name, cls):
    for method in sorted(METHODS_SHOWN & set(dir(cls))):
        if not method.startswith("_") and callable(function := getattr(cls, method)):
            yield from arguments(f"{name}.{method}", function)


def python_names():
    """What every recommender, or every ranker, has is recorded once."""
    shown = {name: getattr(rw, name) for name in rw.__all__ if name in WORDS}
    for name, value in shown.items():
        if inspect.isfunction(value) or hasattr(value, "clone") or name == "Cluster":
            yield from arguments(name, value)
        else:
            yield name
    classes = {
        name: value
        for name, value in shown.items()
        if inspect.isclass(value) and not issubclass(value, Exception)
    }
    common = set()
    for family, known_by in {"recommender": "with_items", "ranker": "importance"}.items():
        members = {name: cls for name, cls in classes.items() if hasattr(cls, known_by)}
        members.pop("TextSearch", None)  # it has both methods, and is of neither family
        shared = set.intersection(*(set(methods_of("", cls)) for cls in members.values()))
        yield from (f"any {family}{line}" for line in shared)
        common |= {name + line for name in members for line in shared}
    for name, cls in classes.items():
        yield from set(methods_of(name, cls)) - common


def flags(path, command):
    yield path
    for parameter in command.params:
        yield from (f"{path} {flag}" for flag in parameter.opts if flag[0] == "-" and flag in WORDS)
    for name, inner in getattr(command, "commands", {}).items():
        yield from flags(f"{path} {name}", inner)


def routes():
    by_scores = rw.Forecaster(method="mean").fit(
        run=fitted("column").rank(queries()), truth=queries()
    )
    for model in (fitted("popular"), fitted("column"), by_scores):
        described = rw.create_app(model).openapi()
        for path, verbs in described["paths"].items():
            yield from (f"{verb.upper()} {path}" for verb in verbs if path in WORDS)
        for name, schema in described["components"]["schemas"].items():
            fields = () if "Error" in name else schema.get("properties", ())
            yield from (f"JSON field {field}" for field in fields if field in WORDS)


def columns():
    runs = {"a": fitted("popular").rank(), "b": fitted("ials").rank()}
    comparison = rw.evaluate(films()[0], runs, "ild@5", items=films()[1])
    frames = {
        "run": runs["a"].to_frame(),
        "forecast": fitted("wig").predict(queries(1), below=0.3, worst=0.5),
        "skill": fitted("wig").skill_,
        "vectors": fitted("ials").vectors()[0],
        **{
            name: getattr(comparison, name)()
            for name in ("means", "per_query", "significance", "worst")
        },
    }
    for name, frame in frames.items():
        yield from (
            f"column {at} of {name}: {column}"
            for at, column in enumerate(frame.columns)
            if column in WORDS
        )


def interface():
    named = {
        "model": MODEL_NAMES,
        "diversity": METHODS,
        "forecaster": methods.METHODS,
        "export": FORMATS,
    }
    names = (f"{kind} {name}" for kind, choices in named.items() for name in choices)
    return {
        *python_names(),
        *flags("rankwise", get_command(build_app())),
        *names,
        *routes(),
        *columns(),
    }


@pytest.mark.filterwarnings("ignore::rankwise.RankwiseWarning")
def test_the_interface_is_the_one_on_record():
    recorded, found = set(SNAPSHOT.read_text().splitlines()), interface()
    assert not recorded - found, "this would break programs that follow the manual"
    assert not found - recorded, "record the new names: python -m tests.test_interface"


if __name__ == "__main__":
    recorded = set(SNAPSHOT.read_text().splitlines())
    SNAPSHOT.write_text("\n".join(sorted(recorded | interface())) + "\n")
