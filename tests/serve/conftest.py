import re
import subprocess
import sys
from contextlib import ExitStack

import httpx
import pytest


class Server(httpx.Client):
    """A client of the real command, which it starts on a free loopback port."""

    def __init__(self, path, flags):
        self.path = path
        command = [sys.executable, "-m", "rankwise", "serve", path, "--port", "0", *flags]
        self.process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
        address = self.wait_for(r"Ready at (http://127\.0\.0\.1:\d+)/")[1]
        super().__init__(base_url=address, trust_env=False, timeout=60)

    def wait_for(self, pattern):
        """Read what the server says, up to the first line that matches."""
        said = []
        for line in self.process.stderr:
            said.append(line)
            found = re.match(pattern, line)
            if found:
                return found
        pytest.fail("".join(said))

    def stop(self):
        self.process.terminate()
        self.process.communicate()


@pytest.fixture(scope="module")
def serve(tmp_path_factory):
    with ExitStack() as running:

        def start(model, *flags):
            path = tmp_path_factory.mktemp("served") / "model.rw"
            model.save(path)
            server = running.enter_context(Server(path, flags))
            running.callback(server.stop)
            return server

        yield start
