import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]

# The extras are blocked, as they would be after a plain install.
DEMO = """
import sys
from importlib.machinery import PathFinder
extras, find = "torch fastapi uvicorn dask distributed pandas pyarrow".split(), PathFinder.find_spec
PathFinder.find_spec = lambda name, *others: None if name in extras else find(name, *others)
from rankwise.cli import main
print(main.__file__)
main.main(sys.argv[1:])
"""


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """Build the wheel, install it, and return a function that runs it outside the checkout."""
    folder = tmp_path_factory.mktemp("installed")
    pip = [
        sys.executable,
        "-m",
        "pip",
        "install",
        "--no-deps",
        "--no-build-isolation",
        "--no-index",
    ]
    subprocess.run([*pip, "--target", folder / "site", ROOT], check=True, capture_output=True)

    def run(*arguments):
        environment = os.environ | {"PYTHONPATH": str(folder / "site")}
        command = [sys.executable, "-c", DEMO, *arguments]
        finished = subprocess.run(
            command, cwd=folder, env=environment, capture_output=True, text=True
        )
        assert finished.stdout.startswith(str(folder / "site")), finished.stderr
        return finished

    yield folder, run
    shutil.rmtree(folder)


def test_the_demo_runs_from_a_wheel_with_no_extras(installed):
    folder, run = installed
    finished = run("demo", "--out", "demo")
    assert finished.returncode == 0 and "Warning" not in finished.stderr, finished.stderr
    page = (folder / "demo/report.html").read_text()
    assert (
        page.count("<img") == 4
        and "Ship retrained." in page
        and "Before" in page
        and "+0.10" in page
    )
    assert run("forecast", "demo/search.rw", "demo/new-queries.csv").stdout.count("ndcg@10") == 400
    assert all(
        (folder / "site/rankwise" / name).exists() for name in ("py.typed", "serve/page/page.js")
    )


@pytest.mark.parametrize(
    ("command", "extra"),
    [
        ("serve m.rw", "serve"),
        ("train rows.txt --model ranknet --out m.rw", "neural"),
        ("train log.csv --model ials --cluster local --out m.rw", "cluster"),
    ],
)
def test_a_missing_extra_gives_the_install_command(installed, command, extra):
    folder, run = installed
    (folder / "rows.txt").write_text("1 qid:1 1:1\n0 qid:1 1:0\n")
    finished = run(*command.split())
    assert finished.returncode == 2 and f"[{extra}]" in finished.stderr, finished.stderr
