import os
import shutil
import subprocess
import sys
from pathlib import Path

import rankwise

CALLEE = "from rankwise.core.jit import kernel\n@kernel\ndef inner():\n    return {}\n"
CALLER = """from rankwise.callee import inner, kernel
@kernel
def outer():
    return inner()
print(outer(), sum(outer.stats.cache_hits.values()))
"""


def test_a_kernel_is_compiled_again_when_one_that_it_calls_has_changed(tmp_path):
    package, skipped = tmp_path / "rankwise", shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(rankwise.__file__).parent / "core", package / "core", ignore=skipped)
    (package / "__init__.py").touch()
    (package / "caller.py").write_text(CALLER)
    env = {k: v for k, v in os.environ.items() if k not in ("RANKWISE_KERNELS", "NUMBA_CACHE_DIR")}

    def answer_and_hits(value):
        (package / "callee.py").write_text(CALLEE.format(value))
        command = [sys.executable, "-B", "-c", "import rankwise.caller"]
        return subprocess.check_output(command, cwd=tmp_path, env=env, text=True).split()

    assert [answer_and_hits(value) for value in (1, 1, 22)] == [["1", "0"], ["1", "1"], ["22", "0"]]
