"""Who may read a file that was written, and what a killed writer leaves."""

import os
import stat
import subprocess
import sys

import numpy as np
import pytest
from safetensors.numpy import load_file

import rankwise as rw
from rankwise.io import atomic
from rankwise.io.container import write_container

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's modes and signals")

KILLED = """
import os, sys
from rankwise.io import atomic
if sys.argv[2] == "named":
    atomic._nameless = lambda *_: None
with atomic.atomic_path(sys.argv[1], private=True) as draft:
    draft.write_text("histories")
    os.kill(os.getpid(), 9)
"""


@pytest.fixture(params=["nameless", "named"])
def drafts(request, monkeypatch):
    """Some file systems have no nameless files."""
    if request.param == "named":
        monkeypatch.setattr(atomic, "_nameless", lambda *_: None)
    usual = os.umask(0o022)
    yield request.param
    os.umask(usual)


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_a_new_model_is_private_and_a_replaced_file_keeps_its_mode(drafts, tmp_path):
    model, path = rw.Popular().fit({"user": [1, 2], "item": ["a", "b"]}), tmp_path / "m.rw"
    model.save(path)
    rw.write(model.rank(), tmp_path / "run.csv")
    assert (mode_of(path), mode_of(tmp_path / "run.csv")) == (0o600, 0o644)
    for mode in (0o664, 0o440):
        path.chmod(mode)
        model.save(path)
        assert mode_of(path) == mode
    assert sorted(os.listdir(tmp_path)) == ["m.rw", "run.csv"]  # noqa: PTH208


@pytest.mark.skipif(
    sys.platform != "linux" or os.geteuid() != 0, reason="only root gives files away"
)
def test_a_replaced_file_keeps_its_owner_and_group(drafts, tmp_path):
    path = tmp_path / "file"
    path.touch()
    os.chown(path, 12, 34)
    atomic.write_text(path, "new")
    assert (path.stat().st_uid, path.stat().st_gid, path.read_text()) == (12, 34, "new")


def test_a_kill_leaves_no_copy_or_one_that_the_next_write_removes(drafts, tmp_path):
    path = tmp_path / "m[1].rw"
    assert subprocess.run([sys.executable, "-c", KILLED, path, drafts]).returncode == -9
    left = list(tmp_path.iterdir())
    assert [mode_of(file) for file in left] == ([0o600] if drafts == "named" else [])
    atomic.write_text(path, "new")
    assert list(tmp_path.iterdir()) == [path]


def test_a_draft_that_is_being_written_is_left_alone(drafts, tmp_path):
    path = tmp_path / "file"
    with atomic.atomic_path(path) as draft:
        draft.write_text("slow")
        atomic.write_text(path, "quick")
    assert path.read_text() == "slow"


def test_the_library_reads_every_array_that_was_written(tmp_path):
    arrays = {
        "marks": np.array([True, False, True]),
        "codes": np.arange(5, dtype=np.int32)[::2],
        "none": np.zeros((0, 3), np.float32),
        "one": np.array(2.5),
        "bits": np.array([[1, 2**63]], np.uint64).T,
    }
    write_container(tmp_path / "m.rw", {}, arrays)
    found = load_file(tmp_path / "m.rw")
    for name, array in arrays.items():
        np.testing.assert_array_equal(found[name], array, strict=True)
