"""The public names, arguments, flags, routes and columns. Lines may be added, and never lost."""

import inspect
from pathlib import Path

import pytest
from typer.main import get_command

import rankwise as rw
from rankwise.cli.main import build_app
from rankwise.diversity import METHODS
from rankwise.forecast import methods
from rankwise.formats.exporting import FORMATS
from rankwise.formats.names import MODEL_NAMES
from tests.models import films, fitted, queries

SNAPSHOT = Path(__file__).with_name("interface.txt")

# The methods that the reference promises. Others serve the library itself.
PROMISED = {
    "fit", "rank", "score", "predict", "similar", "vectors", "importance", "save", "clone",
    "get_params", "set_params", "summary", "around", "with_strength", "diversify", "close",
    "from_frame", "from_arrays", "from_sparse", "from_vectors", "from_matrix", "to_frame",
    "to_judgments", "split", "likes", "concat", "top", "with_items",
}  # fmt: skip


def arguments(name, function):
    yield name
    for at, parameter in enumerate(inspect.signature(function).parameters.values()):
        place = f" at {at}" if parameter.kind is parameter.POSITIONAL_OR_KEYWORD else ""
        default = "" if parameter.default is parameter.empty else f" = {parameter.default!r}"
        if parameter.name != "self":
            yield f"{name}({parameter.name}{place}{default})"


def python_names():
    for name in rw.__all__:
        value = getattr(rw, name)
        if inspect.isfunction(value) or hasattr(value, "clone") or name == "Cluster":
            yield from arguments(name, value)
        else:
            yield name
        for method in sorted(PROMISED & set(dir(value))) if inspect.isclass(value) else []:
            if callable(function := getattr(value, method)):
                yield from arguments(f"{name}.{method}", function)


def flags(path, command):
    for parameter in command.params:
        for spelling in parameter.opts:
            yield f"{path} {spelling}" + (
                "" if parameter.default is None else f" = {parameter.default}"
            )
    for name, inner in getattr(command, "commands", {}).items():
        yield from flags(f"{path} {name}", inner)


def routes():
    by_scores = rw.Forecaster(method="mean").fit(
        run=fitted("column").rank(queries()), truth=queries()
    )
    for model in (fitted("popular"), fitted("column"), by_scores):
        described = rw.create_app(model).openapi()
        yield from (
            f"{verb.upper()} {path}" for path, verbs in described["paths"].items() for verb in verbs
        )
        for name, schema in described["components"]["schemas"].items():
            yield from (
                f"body {name}.{field}" for field in schema["properties"] if "Error" not in name
            )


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
        yield from (f"column {at} of {name}: {column}" for at, column in enumerate(frame.columns))


def interface():
    named = {
        "model": MODEL_NAMES,
        "diversity": METHODS,
        "forecaster": methods.METHODS,
        "export": FORMATS,
    }
    names = (f"{kind} {name}" for kind, choices in named.items() for name in choices)
    found = [
        *python_names(),
        *flags("rankwise", get_command(build_app())),
        *names,
        *routes(),
        *columns(),
    ]
    return list(dict.fromkeys(found))


@pytest.mark.filterwarnings("ignore::rankwise.RankwiseWarning")
def test_the_interface_is_the_one_on_record():
    recorded, found = set(SNAPSHOT.read_text().splitlines()), set(interface())
    assert not recorded - found, "this would break programs that use a released name"
    assert not found - recorded, "record the new names: python -m tests.test_interface"


if __name__ == "__main__":
    recorded = SNAPSHOT.read_text().splitlines()
    SNAPSHOT.write_text("\n".join(dict.fromkeys(recorded + interface())) + "\n")
