import os
import random
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import rankwise as rw
from rankwise.synthetic.ratings import generate_ratings
from tests.models import queries

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's signals and limits")

RANKWISE = [sys.executable, "-m", "rankwise"]
TRAIN = ["train", "ratings.csv", "--model", "rankals", "--out", "m.rw", "--threads", "1"]
STUDY = ["study", "diversity", "ratings.csv", "--items", "films.csv", "--model", "rankals"]
STUDY += ["--method", "msd", "--method", "mmr", "--threads", "1", "--out"]

# Runs a command, and signals it at a given call or return while rankwise.io writes a file. Counting
# those and not seconds makes the moments the same on any machine. Counting is slow, and between
# writes nothing on the disk changes.
KILLER = """
import contextlib, os, sys
from rankwise.cli.main import main
from rankwise.io import atomic
def count(frame, event, argument):
    global left
    if "/rankwise/io/" in frame.f_code.co_filename:
        left -= 1
        if not left:
            os.kill(os.getpid(), int(sys.argv[1]))
@contextlib.contextmanager
def counted(*arguments, replacing=atomic._replacing):
    sys.setprofile(count)
    try:
        with replacing(*arguments) as draft:
            yield draft
    finally:
        sys.setprofile(None)
left, atomic._replacing = int(sys.argv[2]), counted
try:
    main(sys.argv[3:])
finally:
    print(-left)
"""


@pytest.fixture(autouse=True)
def files(cli):
    ratings, films = generate_ratings(80, 100, 2000)
    ratings.write_csv("ratings.csv")
    films.write_csv("films.csv")


def stopped_at(call, command, by=signal.SIGKILL):
    """With call 0 it is never stopped, and prints how many calls there were."""
    arguments = [sys.executable, "-c", KILLER, str(int(by)), str(call), *command]
    return subprocess.run(arguments, capture_output=True, text=True)


def visible(folder="."):
    return sorted(path.name for path in Path(folder).iterdir() if not path.name.startswith("."))


@pytest.mark.parametrize("by", [signal.SIGKILL, signal.SIGINT])
def test_a_stopped_train_leaves_the_old_model_or_the_new_one(cli, by):
    cli(*TRAIN, "--seed", 1)
    old, found = Path("m.rw").read_bytes(), set()
    calls, new = int(stopped_at(0, TRAIN).stdout), Path("m.rw").read_bytes()
    for before_the_end in (1, 12, 20, 30, 45):
        Path("m.rw").write_bytes(old)
        finished = stopped_at(calls - before_the_end, TRAIN, by)
        assert finished.returncode in (-signal.SIGKILL, 130) and "Traceback" not in finished.stderr
        found.add(Path("m.rw").read_bytes())
        assert visible() == ["films.csv", "m.rw", "ratings.csv"]
    assert found == {old, new}
    cli(*TRAIN)
    assert not list(Path().glob(".*"))


def test_a_killed_study_resumes_to_the_same_results(cli):
    calls, moments = int(stopped_at(0, [*STUDY, "whole"]).stdout), random.Random(0)
    for _ in range(4):
        call = moments.randrange(calls // 8, calls // 4)
        assert stopped_at(call, [*STUDY, "torn"]).returncode == -signal.SIGKILL
    cli(*STUDY, "torn")
    assert Path("torn/results.csv").read_bytes() == Path("whole/results.csv").read_bytes()


@pytest.mark.parametrize("command", [TRAIN[:4], ["rank", "m.rw"]])
def test_a_full_disk_leaves_the_old_file_and_nothing_else(cli, command):
    import resource

    cli(*TRAIN)
    cli("rank", "m.rw")
    Path("old.csv").write_text("precious")
    before = sorted(Path().iterdir())
    finished = subprocess.run(
        [*RANKWISE, *command, "--out", "old.csv"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096)),
        capture_output=True,
        text=True,
    )
    assert finished.returncode == 2 and "Cannot write old.csv" in finished.stderr, finished.stderr
    assert Path("old.csv").read_text() == "precious" and sorted(Path().iterdir()) == before


def test_a_closed_pipe_ends_quietly(cli):
    cli(*TRAIN)
    reading, writing = os.pipe()
    os.close(reading)
    finished = subprocess.run([*RANKWISE, "rank", "m.rw"], stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert b"Error" not in finished.stderr and b"Traceback" not in finished.stderr


@pytest.mark.parametrize(
    "command",
    [
        "train ratings.csv --model popular --out ./ratings.csv",
        "train ratings.csv --model popular --items films.csv --out link.csv",
        "rank m.rw ratings.csv --out ratings.csv",
        "diversify ratings.csv --items films.csv --gain 0.1 --out films.csv",
        "evaluate ratings.csv films.csv -m ndcg@5 --out ratings.csv",
        "split train.txt --out .",
        "export m.rw --to ranklib --out m.rw",
    ],
)
def test_an_output_that_is_also_an_input_is_refused(cli, command):
    cli(*TRAIN)
    Path("link.csv").symlink_to("films.csv")
    rw.write(queries(), "train.txt")
    assert "also an input" in cli(*command.split(), status=2).err


def test_a_bad_output_path_is_reported_before_anything_is_read(cli):
    said = cli(*TRAIN[:4], "--out", "absent/m.rw", status=2).err
    assert "no folder" in said and "Read" not in said
