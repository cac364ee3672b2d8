import contextlib
import io
import os
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import polars as pl
import pytest
from hypothesis import settings

from rankwise.cli.main import main
from tests.databases import location, new_location, postgres  # noqa: F401

SHARED = Path(os.environ.get("RANKWISE_SHARED", Path(__file__).resolve().parents[2] / "shared"))

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


def pytest_make_parametrize_id(val, argname):
    """Packed files hold the time, and parallel workers must agree on each test's name."""
    return argname if isinstance(val, bytes) else None


@pytest.fixture(scope="session")
def shared():
    """The folder of real data and input cases that lies beside the checkout."""
    if not (SHARED / "data").is_dir():
        pytest.skip(f"the real data is not in {SHARED}; set RANKWISE_SHARED to its folder")
    return SHARED


@dataclass
class Finished:
    status: int
    out: str
    err: str

    @property
    def table(self):
        return pl.read_csv(self.out.encode())


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Run a command in this process, in `tmp_path`, and check its exit status."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0):
        out, err = io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True), io.StringIO()
        with (
            mock.patch.dict(os.environ),
            contextlib.redirect_stdout(out),
            contextlib.redirect_stderr(err),
            pytest.raises(SystemExit) as exited,
        ):
            main([str(argument) for argument in arguments])
        finished = Finished(exited.value.code or 0, out.buffer.getvalue().decode(), err.getvalue())
        assert status in (None, finished.status), finished.err
        return finished

    return run
