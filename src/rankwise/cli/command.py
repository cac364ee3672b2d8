"""Commands that take some of their flags from the settings of a recipe."""

from dataclasses import make_dataclass
from functools import cache
from typing import Annotated, Any

from typer import Typer
from typer.main import get_command

from rankwise.cli.help import ListingCommand
from rankwise.cli.options import flag_type, option
from rankwise.recipe.declaring import no_use
from rankwise.recipe.settings import SETTINGS

_STYLE = ("separator", "decimal", "dates")


class RecipeCommand(ListingCommand):
    """A command with a flag for every setting. It finds their values in its context's `obj`."""

    def __init__(self, *arguments: Any, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self.added = self.settings_taken()
        self.params = [*self.params, *_flags(*self.added)]

    def settings_taken(self) -> list[str]:
        return list(SETTINGS)

    def invoke(self, ctx: Any) -> Any:
        ctx.obj = {name: ctx.params.pop(name) for name in self.added}
        return self.run(ctx)

    def run(self, ctx: Any) -> Any:
        return super().invoke(ctx)


class ReadingCommand(RecipeCommand):
    """A command that, if it has --columns, also takes the flags that say how a file is written.

    One that has --items also takes --text, which reaches the reader as --columns text=COLUMN.
    """

    def settings_taken(self) -> list[str]:
        if self._parameter("--columns") is None:
            return []
        return ["text", *_STYLE] if self._parameter("--items") else list(_STYLE)

    def run(self, ctx: Any) -> Any:
        if not self.added:
            return super().run(ctx)
        from rankwise.io.style import Style, assuming

        if (text := ctx.obj.pop("text", None)) is not None:
            if ctx.params[self._parameter("--items")] is None:
                raise no_use("text", "without --items")
            ctx.params["columns"] = f"{ctx.params['columns'] or ''},text={text}".lstrip(",")
        with assuming(Style.of(**ctx.obj)):
            return super().run(ctx)

    def _parameter(self, flag: str) -> str | None:
        return next((each.name for each in self.params if flag in each.opts), None)


@cache
def _flags(*names: str) -> list[Any]:
    """Have Typer make the options, from a record with a field for each."""
    fields = [(name, Annotated[flag_type(name) | None, option(name)], None) for name in names]
    if not fields:
        return []
    app = Typer(add_completion=False)
    app.command()(make_dataclass("Flags", fields, eq=False, repr=False))
    return get_command(app).params
