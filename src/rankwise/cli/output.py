"""Where a command's table goes: a file, a pipe or a terminal."""

import sys
from pathlib import Path

import polars as pl

from rankwise.cli.terminal import say, show_table
from rankwise.core.errors import OutputError
from rankwise.data.run import Run
from rankwise.io.writers import ID_COLUMNS, without_formulas, write, write_results, write_to

_TERMINAL_ROWS = 200


def emit(result: pl.DataFrame | Run, out: Path | None) -> None:
    """Write to `out`, or else to standard output: aligned on a terminal, and otherwise as CSV."""
    if out is not None:
        if isinstance(result, Run):
            write(result, out)
        else:
            write_results(result, out)
        return
    if sys.stdout is None:
        raise OutputError("Standard output is closed. Give a file with --out.")
    frame = result.to_frame() if isinstance(result, Run) else result
    if sys.stdout.isatty():
        show_table(frame.head(_TERMINAL_ROWS))
        if frame.height > _TERMINAL_ROWS:
            say(f"Showing {_TERMINAL_ROWS} of {frame.height:,} rows. Use --out or a pipe for all.")
        return
    if not isinstance(result, Run):
        frame = without_formulas(frame, apart_from=ID_COLUMNS)
    try:
        sys.stdout.flush()
        write_to(sys.stdout.buffer, frame, ".csv")
        sys.stdout.buffer.flush()
    except BrokenPipeError:
        raise
    except OSError as error:
        raise OutputError(f"Cannot write to standard output: {error.strerror}.") from error
