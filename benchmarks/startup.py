"""What a command costs before it does any work: with no kernel compiled, and afterwards."""

import os
import statistics
import tempfile
from pathlib import Path

from benchmarks.timing import in_a_process
from rankwise.synthetic.ratings import generate_ratings

COMMANDS = [
    "--help",
    "train ratings.csv --model rankals --out m.rw",
    "rank m.rw --users user.txt --out one.csv",
    "rank m.rw --out run.csv",
    "diversify run.csv --items films.csv -n 10 --strength 0.1 --out varied.csv",
    "evaluate ratings.csv varied.csv -m ndcg@10",
]


def measure():
    with tempfile.TemporaryDirectory() as folder:
        for frame, name in zip(generate_ratings(50, 60, 500), ("ratings", "films"), strict=True):
            frame.write_csv(f"{folder}/{name}.csv")
        Path(folder, "user.txt").write_text("1\n")
        fresh = {"cwd": folder, "env": os.environ | {"NUMBA_CACHE_DIR": f"{folder}/kernels"}}
        for command in COMMANDS:
            first, *later = (in_a_process(*command.split(), **fresh)[0] for _ in range(6))
            name = f"`{command.split()[0]}`" + (" for one user" if "--users" in command else "")
            yield {"command": name, "first run, s": first, "later, s": statistics.median(later)}
