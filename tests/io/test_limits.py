"""Input past a limit is refused by a process that could not have held it."""

import gzip
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")

# The data segment and not the address space, of which threads reserve much and use little.
CAPPED = (
    "import resource, sys; resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31));"
    "resource.setrlimit(resource.RLIMIT_CPU, (60, 60));"
    "from rankwise.cli.main import main; main(sys.argv[1:])"
)


def bomb():
    return gzip.compress(b"user,item\n") + gzip.compress(b"1,2\n" * 2**24) * 100


def sparse(rows, features):
    return "".join(f"0 qid:{row // 9} {row % features}:1\n" for row in range(rows)).encode()


@pytest.mark.parametrize(
    ("content", "command", "cause"),
    [
        (lambda: b"user,item\n1," + b"2" * 2**25, "train in --model popular --out m", "line past"),
        (bomb, "train in --model popular --out m", "unpacks to more"),
        (lambda: sparse(100_001, 100_001), "train in --model ranksvm --out m --threads 1", "limit"),
        (
            lambda: sparse(90_000, 60_000),
            "train in --model ranksvm --out m --threads 1",
            "dense matrix",
        ),
        (lambda: (2**33).to_bytes(8, "little") + b"{}", "info in", "header past the limit"),
        (lambda: b"", "rank in -n 1000000000000", "n must be"),
    ],
)
def test_input_past_a_limit_is_refused(content, command, cause, tmp_path):
    (tmp_path / "in").write_bytes(content())
    arguments = [sys.executable, "-c", CAPPED, *command.split()]
    finished = subprocess.run(arguments, cwd=tmp_path, capture_output=True, text=True)
    assert finished.returncode == 2 and cause in finished.stderr, finished.stderr
