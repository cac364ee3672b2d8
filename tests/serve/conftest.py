import re
import subprocess
import sys
from contextlib import ExitStack

import httpx
import pytest


@pytest.fixture(scope="module")
def serve(tmp_path_factory):
    """Start the real command on a free loopback port, and return a client for it."""
    with ExitStack() as running:

        def start(model, *flags):
            path = tmp_path_factory.mktemp("served") / "model.rw"
            model.save(path)
            command = [sys.executable, "-m", "rankwise", "serve", path, "--port", "0", *flags]
            server = running.enter_context(
                subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
            )
            running.callback(server.terminate)
            said = []
            for line in server.stderr:
                said.append(line)
                if ready := re.match(r"Ready at (http://127\.0\.0\.1:\d+)/", line):
                    return running.enter_context(
                        httpx.Client(base_url=ready[1], trust_env=False, timeout=60)
                    )
            pytest.fail("".join(said))

        yield start
