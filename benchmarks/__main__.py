"""Run benchmarks by name, or all that need no real data, and write each one's table.

Run them on an idle machine. The quality benchmarks need --data.
"""

import argparse
import os
from importlib import import_module
from pathlib import Path

RACES = ["factors", "fusion", "lists", "measuring", "reading", "trees"]
ON_GENERATED_DATA = [
    *RACES,
    "arithmetic",
    "forecast_speed",
    "long_lists",
    "rules",
    "jobs",
    "memory",
    "impressions",
    "growth",
    "startup",
    "serving",
    "stalls",
    "endurance",
    "live",
    "cluster",
    "experiments",
    "interleaving",
    "text",
]
ON_REAL_DATA = ["new_items", "clicks", "agreement", "diversity", "max_sum", "forecasts", "rankers"]
ON_REAL_DATA += ["served_forecasts"]
ON_REAL_DATA += ["run_forecasts", "user_forecasts", "monitoring", "horizons", "click_verdicts"]
ON_REAL_DATA += ["gate", "text_quality"]
ON_REAL_DATA += ["defaults", "cards", "replay", "chances"]


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", help=", ".join(ON_GENERATED_DATA + ON_REAL_DATA))
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--out", type=Path, default=Path("benchmark-results"))
    options = parser.parse_args()
    if unknown := set(options.names) - {*ON_GENERATED_DATA, *ON_REAL_DATA}:
        parser.error(f"there is no benchmark {', '.join(unknown)}")
    options.out.mkdir(exist_ok=True)
    # The pools are sized when their libraries are imported, which is after this.
    for pool in ("RANKWISE", "POLARS_MAX", "OMP_NUM", "OPENBLAS_NUM", "NUMBA_NUM"):
        os.environ[f"{pool}_THREADS"] = "2"
    for name in options.names or ON_GENERATED_DATA:
        module = import_module(f"benchmarks.{name}")
        rows = list(module.measure(options.data) if name in ON_REAL_DATA else module.measure())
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
