"""A command whose streams or caches are not as usual."""

import os
import subprocess
import sys
from contextlib import suppress

import pytest

import rankwise as rw

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the redirections are Linux's")


@pytest.fixture
def shell(cli, tmp_path):
    (tmp_path / "log.csv").write_text("user,item\n1,a\n2,a\n2,b\n")
    cli("train", "log.csv", "--model", "popular", "--out", "m.rw")
    command = f"{sys.executable} -m rankwise rank m.rw "
    return lambda rest: subprocess.run(command + rest, shell=True, cwd=tmp_path).returncode


@pytest.mark.parametrize("out", ["/dev/stdout >>", "/dev/fd/3 3>>"])
def test_appending_to_a_descriptor_keeps_what_the_file_held(out, shell, tmp_path):
    (tmp_path / "all.csv").write_text("earlier\n")
    assert shell(f"--out {out} all.csv") == 0
    assert (tmp_path / "all.csv").read_text().startswith("earlier\nquery,item,rank,score")


@pytest.mark.parametrize("rest", ["> o.csv 2>&-", "--out o.csv <&- >&- 2>/dev/full"])
def test_a_job_needs_no_standard_error(rest, shell, tmp_path):
    assert shell(rest) == 0
    assert (tmp_path / "o.csv").read_text().splitlines()[1].startswith("1,b,1")


def test_a_damaged_kernel_cache_is_mended(tmp_path):
    (tmp_path / "one.py").write_text(
        "from rankwise.core.jit import kernel\n"
        "@kernel\ndef double(x):\n    return 2 * x\n"
        "print(double(4), sum(double.stats.cache_hits.values()))\n"
    )

    def run():
        settings = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
        return subprocess.check_output([sys.executable, tmp_path / "one.py"], env=settings).split()

    run()
    for pattern, size in [("*.nbi", 0), ("*.nbc", 100)]:
        for file in tmp_path.rglob(pattern):
            file.write_bytes(file.read_bytes()[:size])
        assert run() == [b"8", b"0"]
    assert run() == [b"8", b"1"]


@pytest.mark.skipif(sys.platform != "linux", reason="opens a terminal")
def test_a_terminal_gets_the_first_rows_of_a_long_table_and_is_told_of_the_rest(cli):
    import pty

    rw.Popular().fit({"user": range(300), "item": [f"mug {n % 9}" for n in range(300)]}).save(
        "m.rw"
    )
    screen, terminal = pty.openpty()
    command, shown = [sys.executable, "-m", "rankwise", "rank", "m.rw", "-n", "2"], b""
    with subprocess.Popen(command, stdout=terminal, stderr=terminal) as process:
        os.close(terminal)
        with suppress(OSError), os.fdopen(screen, "rb", 0) as file:  # which is how a terminal ends
            while part := file.read(4096):
                shown += part
    assert process.returncode == 0 and b"of 600 rows" in shown and 0 < shown.count(b"mug") < 600
