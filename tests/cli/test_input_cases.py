import subprocess
import sys


def test_every_shared_input_case_passes(shared):
    command = [
        sys.executable,
        shared / "input-cases/check.py",
        "--command",
        f"{sys.executable} -m rankwise",
    ]
    finished = subprocess.run(command, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stdout + finished.stderr
