"""`rankwise train`, whose other flags are the settings of a recipe."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Context, Option


def train(
    context: Context,
    out: Annotated[Path, Option("--out", help="The model file to write.")],
    data: Annotated[
        list[str] | None,
        Argument(metavar="DATA...", help="Interactions, graded documents, judgments or clicks."),
    ] = None,
    recipe: Annotated[
        Path | None,
        Option("--recipe", metavar="FILE.toml", help="Settings from a file. Flags override it."),
    ] = None,
) -> None:
    """Train a recommender or a search ranker, and perhaps make it diverse or forecast it."""
    from rankwise.recipe import training

    settings: dict[str, Any] = context.obj
    training.train(data or None, out=out, recipe=recipe, **settings)
