"""The shared cases, judged by their own checker, with each command run in this process."""

import contextlib
import glob
import runpy
import shutil
import subprocess
import tempfile

import pytest

from tests.conftest import SHARED

CASES = sorted(path.parent for path in SHARED.glob("*-cases/*/case.json"))


@pytest.mark.parametrize("case", CASES, ids=[case.name for case in CASES])
def test_a_shared_case_passes(case, shared, cli, tmp_path):
    check = runpy.run_path(str(shared / "input-cases/check.py"))["check"]

    def run(command, folder, steps, may_refuse=False):
        scratch = tempfile.mkdtemp(dir=tmp_path)
        for file in folder.iterdir():
            if file.name != "case.json":
                shutil.copyfile(file, f"{scratch}/{file.name}")
        with contextlib.chdir(scratch):
            for step in steps:
                arguments = [name for word in step for name in sorted(glob.glob(word)) or [word]]  # noqa: PTH207
                done = cli(*arguments, status=None)
                if step is steps[-1] or (may_refuse and done.status == 2):
                    break
                assert done.status == 0, done.err
        return subprocess.CompletedProcess(command, done.status, done.out, done.err)

    check.__globals__["run"] = run  # a process for each step would take minutes
    check([], case)
