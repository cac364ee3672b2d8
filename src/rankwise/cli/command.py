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
        self.params = [*self.params, *_flags(*SETTINGS)]

    def invoke(self, ctx: Any) -> Any:
        ctx.obj = {name: ctx.params.pop(name) for name in SETTINGS}
        return super().invoke(ctx)


class ReadingCommand(ListingCommand):
    """A command that, if it has --columns, also takes the flags that say how a file is written.

    One that has --items also takes --text, which reaches the reader as --columns text=COLUMN.
    """

    def __init__(self, *arguments: Any, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self.name_of = {flag: each.name for each in self.params for flag in each.opts}
        if "--columns" in self.name_of:
            added = ("text", *_STYLE) if "--items" in self.name_of else _STYLE
            self.params = [*self.params, *_flags(*added)]

    def invoke(self, ctx: Any) -> Any:
        if "--columns" not in self.name_of:
            return super().invoke(ctx)
        from rankwise.io.style import Style, assuming

        if (text := ctx.params.pop("text", None)) is not None:
            if ctx.params[self.name_of["--items"]] is None:
                raise no_use("text", "without --items")
            ctx.params["columns"] = f"{ctx.params['columns'] or ''},text={text}".lstrip(",")
        with assuming(Style.of(**{name: ctx.params.pop(name) for name in _STYLE})):
            return super().invoke(ctx)


@cache
def _flags(*names: str) -> list[Any]:
    """Have Typer make the options, from a record with a field for each."""
    fields = [(name, Annotated[flag_type(name) | None, option(name)], None) for name in names]
    app = Typer(add_completion=False)
    app.command()(make_dataclass("Flags", fields, eq=False, repr=False))
    return get_command(app).params
