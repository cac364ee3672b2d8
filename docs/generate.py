"""A MkDocs hook that writes the reference from the recipe, the commands and the docstrings.

A page asks for a part with a line such as `<!-- generate: commands -->`.
"""

import html
import inspect
import re
from collections.abc import Iterable, Iterator
from typing import Any

import griffe
from typer.main import get_command

import rankwise as rw
from rankwise.cli.main import build_app
from rankwise.recipe.declaring import DataKind, flag_of
from rankwise.recipe.settings import SETTINGS

MARKER = re.compile(r"^<!-- generate: (\w+) -->$", re.MULTILINE)
DOCTEST = re.compile(r"^>>> .*(?:\n.+)*", re.MULTILINE)


class FenceDoctests(griffe.Extension):
    """Mark a docstring's examples as code, since Markdown would take them for quotations."""

    def on_instance(self, *, obj: griffe.Object, **_: Any) -> None:
        if obj.docstring:
            obj.docstring.value = DOCTEST.sub(r"```pycon\n\g<0>\n```", obj.docstring.value)


def on_page_markdown(markdown: str, **_: Any) -> str:
    parts = {
        "commands": lambda: commands("rankwise", get_command(build_app())),
        "recipe": recipe,
        "python": lambda: python(methods=set(re.findall(r"`(\w+)[(`]", markdown))),
    }
    return MARKER.sub(lambda marker: "\n\n".join(parts[marker[1]]()), markdown)


def commands(path: str, group: Any) -> Iterator[str]:
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands(f"{path} {name}", command)
            continue
        context = command.context_class(command)
        yield f"## {path} {name}"
        yield prose(command.help)
        yield f"`{path} {name} {' '.join(command.collect_usage_pieces(context))}`"
        if records := [r for each in command.params if (r := each.get_help_record(context))]:
            yield table(["Argument", "Meaning"], ([f"`{flag}`", prose(h)] for flag, h in records))
        choices = context.make_formatter()
        command.format_epilog(context, choices)
        if choices.getvalue():
            yield f"```text\n{choices.getvalue().strip()}\n```"


def recipe() -> Iterator[str]:
    def keys(names: Iterable[str], between: str) -> str:
        return between.join(f"`{name.strip('_')}`" for name in names)

    yield table(
        ["Key", "Flag", "Applies to", "Needs", "Cannot go with", "Stored"],
        (
            [
                keys([name], ""),
                f"`{flag_of(name)}`",
                "any data"
                if set(setting.suits) == set(DataKind)
                else ", ".join(kind.value for kind in setting.suits),
                keys(setting.needs, " or "),
                keys(setting.excludes, ", "),
                "yes" if setting.stored else "no",
            ]
            for name, setting in SETTINGS.items()
        ),
    )


def python(methods: set[str]) -> Iterator[str]:
    """Have mkdocstrings show each public name, with those of its methods that the page names."""
    public = [getattr(rw, name) for name in rw.__all__ if not name.startswith("_")]
    classes = [each for each in public if inspect.isclass(each)]
    bases = dict.fromkeys(base for cls in classes for base in cls.__mro__ if base not in classes)
    sections = {
        "Functions": [each for each in public if inspect.isfunction(each)],
        "Classes": classes,
        "Inherited methods": [
            base
            for base in bases
            if base.__module__.startswith("rankwise.") and methods & vars(base).keys()
        ],
    }
    for title, entries in sections.items():
        yield f"## {title}"
        for entry in entries:
            yield (
                f"::: {entry.__module__}.{entry.__name__}\n"
                f"    options:\n"
                f"      members: {sorted(methods & vars(entry).keys())}\n"
                f"      merge_init_into_class: {hasattr(entry, 'clone') or entry is rw.Cluster}"
            )


def prose(text: str) -> str:
    """Return help as Markdown, with its flags as code."""
    plain = html.escape(" ".join(text.split()), quote=False).replace("|", r"\|")
    return re.sub(r"(?<![\w-])--[a-z][\w-]*", r"`\g<0>`", plain)


def table(header: list[str], rows: Iterable[list[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, ["---"] * len(header), *rows])
