"""Run benchmarks by name, or all that need no real data, and write each one's table.

Run them on an idle machine. The quality benchmarks need --data.
"""

import argparse
import inspect
import os
from importlib import import_module
from pathlib import Path

NAMES = sorted(
    path.stem
    for path in Path(__file__).parent.glob("[a-z]*.py")
    if "\ndef measure(" in path.read_text(encoding="utf-8")
)


def needs_data(module):
    parameter = inspect.signature(module.measure).parameters.get("data")
    return parameter is not None and parameter.default is parameter.empty


def rows_of(module, data, scale):
    """`data` is the folder of real data, or None."""
    takes_data = "data" in inspect.signature(module.measure).parameters
    return list(module.measure(**{"data": data} if takes_data else {}, scale=scale))


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", help=", ".join(NAMES))
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--out", type=Path, default=Path("benchmark-results"))
    parser.add_argument("--scale", type=float, default=1.0, help="Times the usual size.")
    options = parser.parse_args()
    if unknown := set(options.names) - set(NAMES):
        parser.error(f"there is no benchmark {', '.join(unknown)}")
    options.out.mkdir(exist_ok=True)
    # The pools are sized when their libraries are imported, which is after this.
    for pool in ("RANKWISE", "POLARS_MAX", "OMP_NUM", "OPENBLAS_NUM", "NUMBA_NUM"):
        os.environ[f"{pool}_THREADS"] = "2"
    data = options.data if options.data.is_dir() else None
    for name in options.names or NAMES:
        module = import_module(f"benchmarks.{name}")
        if needs_data(module) and not options.names:
            continue
        if needs_data(module) and data is None:
            parser.error(f"{name} needs real data, and there is no folder {options.data}")
        rows = rows_of(module, data, options.scale)
        if hasattr(module, "draw"):
            module.draw(rows, options.out / f"{name}.png")
        table = markdown(rows)
        (options.out / f"{name}.md").write_text(table, encoding="utf-8")
        print(f"\n{name}\n\n{table}", flush=True)


def markdown(rows):
    """Return a table for each run of rows that have the same columns."""
    lines, columns = [], None
    for row in rows:
        if list(row) != columns:
            columns = list(row)
            lines += ["", _line(columns), "|" + "---|" * len(columns)]
        lines.append(_line(f"{v:.3g}" if isinstance(v, float) else str(v) for v in row.values()))
    return "\n".join(lines[1:]) + "\n"


def _line(cells):
    return "| " + " | ".join(cells) + " |"


if __name__ == "__main__":
    main()
