"""Kill `train` and a study at 50 random moments, and check what each kill leaves.

python -m tests.kills
"""

import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import rankwise as rw
from rankwise.synthetic.documents import generate_documents
from rankwise.synthetic.ratings import generate_ratings

TRAIN = "train ratings.csv --model ease --set regularisation=50 --out m.rw"
STUDY = "study forecast queries.txt --ranker ranksvm --forecaster lightgbm -m ndcg@10 --out"


def run(command, kill_after=None):
    """Return the seconds taken, or None if it was killed first."""
    start, arguments = time.monotonic(), [sys.executable, "-m", "rankwise", *command.split()]
    try:
        subprocess.run(arguments, timeout=kill_after, check=True, capture_output=True)
    except subprocess.TimeoutExpired:
        return None
    return time.monotonic() - start


def kill_train(rng, kills=25):
    generate_ratings(300, 5000, 40_000)[0].write_csv("ratings.csv")
    run(f"{TRAIN} --min-rating 4")
    old, whole, new = Path("m.rw").read_bytes(), run(TRAIN), Path("m.rw").read_bytes()
    while kills:
        Path("m.rw").write_bytes(old)
        kills -= run(TRAIN, rng.uniform(0.5, 1) * whole) is None
        assert Path("m.rw").read_bytes() in (old, new)
        assert sorted(path.name for path in Path().glob("[!.]*")) == ["m.rw", "ratings.csv"]


def kill_study(rng, kills=25):
    rw.write(generate_documents(200, 6)[0], "queries.txt")
    run(f"{STUDY} warm")
    whole, expected = run(f"{STUDY} whole"), Path("whole/results.csv").read_bytes()
    while kills:
        for _ in range(min(kills, 5)):
            kills -= run(f"{STUDY} torn", rng.uniform(0.2, 0.8) * whole) is None
            for file in Path("torn").glob("[!.]*.csv"):
                assert file.read_bytes() == Path("whole", file.name).read_bytes()
        run(f"{STUDY} torn")
        assert Path("torn/results.csv").read_bytes() == expected
        shutil.rmtree("torn")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        kill_train(random.Random(0))
        kill_study(random.Random(0))
    print("50 kills left no broken output, and the study always resumed to the same results.")
