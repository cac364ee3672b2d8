"""`rankwise train`, whose other flags are the settings of a recipe."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

import rankwise as rw


def train(
    context: Context,
    out: Annotated[Path, Option(help="The model file to write.")],
    data: Annotated[
        list[str] | None,
        Argument(metavar="DATA...", help="Interactions, graded documents, judgments or clicks."),
    ] = None,
    recipe: Annotated[
        Path | None, Option(metavar="FILE.toml", help="Settings from a file. Flags override it.")
    ] = None,
) -> None:
    """Train a recommender or a search ranker, and perhaps make it diverse or forecast it."""
    rw.train(data or None, out=out, recipe=recipe, **context.obj)
