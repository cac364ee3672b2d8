"""`rankwise info`"""

import json
import sys
from typing import Annotated, Any

from typer import Option

import rankwise as rw
from rankwise.cli import options
from rankwise.cli.terminal import format_cell, printable, show_table

_FEATURES_SHOWN = 20


def info(
    model: options.ModelFile,
    as_json: Annotated[bool, Option("--json", help="Print all of it, for a program.")] = False,
    recipe: Annotated[
        bool, Option("--recipe", help="Print its recipe, as the TOML that train --recipe takes.")
    ] = False,
) -> None:
    """Show a model's settings, data, feature importance, measured skill and report card."""
    from rankwise.formats.loading import describe

    if recipe:
        from rankwise.recipe.files import recipe_text

        options.refuse_flags("with --recipe", json=as_json)
        toml = recipe_text(rw.recipe_of(rw.load(model)))
        sys.stdout.buffer.write(toml.encode())  # TOML is always UTF-8
        return
    loaded = rw.load(model)
    parts, card = describe(loaded), loaded.card_
    if as_json:
        parts |= {} if card is None else {"card": vars(card) | {"rows": card.to_frame()}}
        print(json.dumps(parts, indent=2, default=lambda frame: frame.to_dicts()))
        return
    for title, part in parts.items():
        _show(title, part)
    for line in [] if card is None else str(card).splitlines():
        print(printable(line))


def _show(title: str, part: Any) -> None:
    import polars as pl

    if isinstance(part, pl.DataFrame):
        hidden = part.height - _FEATURES_SHOWN
        print(f"\n{title}:")
        show_table(part.head(_FEATURES_SHOWN))
        print(f"and {hidden:,} more; --json has them all.\n" if hidden > 0 else "")
    elif isinstance(part, dict):
        print(f"{title}:")
        for name, value in part.items():
            if value is not None and name != "threads":
                print(f"  {printable(name)}: {_text(value)}")
    else:
        print(f"{title}: {_text(part)}")


def _text(value: Any) -> str:
    if isinstance(value, list | tuple):
        return ", ".join(map(_text, value))
    return f"{value:.6g}" if isinstance(value, float) else format_cell(value)
