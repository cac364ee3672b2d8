"""The entry point: the commands, and what becomes of errors, warnings and a closed pipe."""

import atexit
import gc
import logging
import os
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from typing import Annotated, Any

import typer

from rankwise.cli.command import ReadingCommand, RecipeCommand
from rankwise.cli.terminal import fill_closed_streams, say
from rankwise.core.errors import NotReplacedError, RankwiseError, RankwiseWarning
from rankwise.core.progress import logger, showing
from rankwise.core.version import __version__
from rankwise.reports.provenance import running

# Each is a function in the module of its name, which imports heavy code only when called.
COMMANDS = [
    "demo",
    "split",
    "clicks",
    "train",
    "rank",
    "similar",
    "audience",
    "diversify",
    "forecast",
    "monitor",
    "evaluate",
    "backtest",
    "experiment",
    "fuse",
    "info",
    "export",
    "serve",
    "forget",
    "encoder",
    "compile",
]
STUDIES = ["diversity", "forecast"]
# These take several values in a row, which the parser knows only as repeats.
_SEVERAL = ("--beside", "--categorical", "--monotone")


def _show_version(asked: bool) -> None:
    if asked:
        print(f"rankwise {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Train a ranker, make its lists diverse, and know how good each list is."""


def _command(name: str) -> Callable[..., None]:
    command: Callable[..., None] = getattr(import_module(f"rankwise.cli.{name}"), name)
    return command


def build_app(only: str | None = None) -> typer.Typer:
    """Return the commands. Each takes milliseconds to build, so a run asks for its `only` one."""
    plain: dict[str, Any] = {"rich_markup_mode": None, "no_args_is_help": True}
    app = typer.Typer(callback=_root, add_completion=False, pretty_exceptions_enable=False, **plain)
    for name in [only] if only in COMMANDS else COMMANDS:
        app.command(name, cls=RecipeCommand if name == "train" else ReadingCommand)(_command(name))
    if only in COMMANDS:
        return app
    study = typer.Typer(help="Run a whole comparison, and write its report.", **plain)
    for name in STUDIES:
        study.command(name, cls=ReadingCommand)(_command(f"study_{name}"))
    app.add_typer(study, name="study")
    return app


def spread(arguments: Sequence[str]) -> list[str]:
    """Repeat a flag of `_SEVERAL` before each word up to the next flag, unless the user does.

    >>> spread(["--beside", "a", "b", "--out", "m"])
    ['--beside', 'a', '--beside', 'b', '--out', 'm']
    >>> spread(["--beside", "a", "--beside", "b", "data"])
    ['--beside', 'a', '--beside', 'b', 'data']
    """
    words: list[str] = []
    flag = None
    for word in arguments:
        if word.startswith("-"):
            flag = word if word in _SEVERAL and arguments.count(word) == 1 else None
        elif flag is not None and words[-1] != flag:
            words.append(flag)
        words.append(word)
    return words


class _Remarks(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


@contextmanager
def _remarks_on_stderr() -> Iterator[None]:
    said: set[str] = set()

    def show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
        if str(message) not in said:
            said.add(str(message))
            say(f"Warning: {message}")

    handler, level = _Remarks(), logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("always", RankwiseWarning)
            warnings.showwarning = show_warning
            yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)


@contextmanager
def _bars_on_terminal() -> Iterator[None]:
    if not sys.stderr.isatty():
        yield
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
    bars = Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False)
    try:
        with showing(bars):
            yield
    finally:
        bars.stop()


def _spare_the_collector() -> None:
    """Imports make half a million objects that never die. Going over them costs a fifth of a short
    command's time, as it starts and again as it ends.
    """
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a command and exit: 0 when done, 1 on an alarm, 2 on bad input, 130 on Ctrl-C."""
    words = spread(sys.argv[1:] if arguments is None else arguments)
    fill_closed_streams()
    if arguments is None:
        _spare_the_collector()
    try:
        with _remarks_on_stderr(), _bars_on_terminal(), running(words):
            build_app(words[0] if words else None)(args=words, prog_name="rankwise")
    except RankwiseError as error:
        say(f"Error: {error}")
        sys.exit(1 if isinstance(error, NotReplacedError) else 2)
    except MemoryError:
        say("Error: This job needs more memory than is free. Nothing was overwritten.")
        sys.exit(2)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
