"""What the default job costs before it does any work: with no kernel compiled, and afterwards."""

import os
import statistics
import tempfile
from pathlib import Path

from benchmarks.timing import in_a_process
from rankwise.synthetic.shop import generate_shop

COMMANDS = {
    "`--help`": "--help",
    "`train`, with no flags": "train orders.csv --out m.rw",
    "then `rank`, for one user": "rank m.rw --users user.txt --out one.csv",
    "then `train --items --gain`": "train orders.csv --items items.csv --gain 0.05 --out m.rw",
    "then `evaluate`": "evaluate orders.csv one.csv -m ndcg@10",
}


def measure(scale=1.0):
    """Below full scale, each command runs once, with the kernels that there are."""
    with tempfile.TemporaryDirectory() as folder:
        tables = generate_shop(1000, 200, 25_000) if scale >= 1 else generate_shop(50, 60, 500)
        for frame, name in zip(tables, ("orders", "items"), strict=True):
            frame.write_csv(f"{folder}/{name}.csv")
        Path(folder, "user.txt").write_text(f"{tables[0]['user'][0]}\n")
        fresh = {"NUMBA_CACHE_DIR": f"{folder}/kernels"} if scale >= 1 else {}
        for name, command in COMMANDS.items():
            runs = range(3 if fresh else 1)
            place = {"cwd": folder, "env": os.environ | fresh}
            times = [in_a_process(*command.split(), **place)[0] for _ in runs]
            later = statistics.median(times[1:] or times)
            yield {"command": name, "first run, s": times[0], "later, s": later}
