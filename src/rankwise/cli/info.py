"""`rankwise info`"""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from rankwise.cli import options
from rankwise.cli.terminal import format_cell, printable, show_table
from rankwise.recipe.declaring import no_use

_FEATURES_SHOWN = 20


def info(
    model: options.ModelFile,
    as_json: Annotated[bool, Option("--json", help="Print all of it, for a program.")] = False,
    recipe: Annotated[
        bool, Option("--recipe", help="Print its recipe, as the TOML that train --recipe takes.")
    ] = False,
) -> None:
    """Show a model's settings, data, feature importance, measured skill and report card."""
    from rankwise.formats.loading import describe, load

    if recipe:
        _show_recipe(model, as_json)
        return
    loaded = load(model)
    parts, card = describe(loaded), loaded.card_
    if as_json:
        parts |= {} if card is None else {"card": vars(card) | {"rows": card.to_frame()}}
        print(json.dumps(parts, indent=2, default=lambda frame: frame.to_dicts()))
        return
    for title, part in parts.items():
        _show(title, part)
    for line in [] if card is None else str(card).splitlines():
        print(printable(line))


def _show_recipe(path: Path, as_json: bool) -> None:
    from rankwise.formats.loading import load
    from rankwise.recipe.files import recipe_text
    from rankwise.recipe.recording import recipe_of

    if as_json:
        raise no_use("json", "with --recipe")
    sys.stdout.buffer.write(recipe_text(recipe_of(load(path))).encode())  # TOML is always UTF-8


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
