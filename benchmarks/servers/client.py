"""Starting a server, and asking it over connections that stay open."""

import json
import re
import selectors
import socket
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

import numpy as np
import psutil

TURNS = 20


class Server(NamedTuple):
    process: subprocess.Popen
    port: int

    def processes(self):
        parent = psutil.Process(self.process.pid)
        return [parent, *parent.children()]

    def cpu_seconds(self):
        return sum(sum(process.cpu_times()[:2]) for process in self.processes())

    def megabytes(self):
        """Return the memory of all its processes, with each shared page counted once."""
        return sum(process.memory_full_info().pss for process in self.processes()) / 1e6


class Reply(NamedTuple):
    status: int
    body: bytes
    seconds: float


class Timing(NamedTuple):
    """Some replies, with the seconds that they took in all, and those of the server's CPU."""

    replies: list[Reply]
    seconds: float
    cpu: float

    @property
    def median(self):
        """In milliseconds."""
        return 1000 * float(np.median([reply.seconds for reply in self.replies]))


def run_on_loopback(app):
    """Serve an application in this process, and say where as rankwise does."""
    import uvicorn

    config = uvicorn.Config(app, log_level="warning", access_log=False)
    listener = socket.socket(proto=socket.IPPROTO_TCP)  # without which Nagle's delay stays on
    listener.bind(("127.0.0.1", 0))
    listener.listen()
    print(f"Ready at http://127.0.0.1:{listener.getsockname()[1]}/", file=sys.stderr, flush=True)
    uvicorn.Server(config).run([listener])


@contextmanager
def started(module, *arguments):
    command = [sys.executable, "-m", module, *map(str, arguments)]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield Server(process, int(wait_for(process, r"Ready at http://127.0.0.1:(\d+)")[1]))
        finally:
            process.terminate()


def served(path, *flags):
    return started("rankwise", "serve", path, "--port", 0, *flags)


def wait_for(process, pattern):
    said = []
    for line in process.stderr:
        found = re.match(pattern, line)
        if found:
            return found
        said.append(line)
    raise RuntimeError("".join(said))


def get(target):
    return f"GET {target} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode()


def post(path, fields):
    body = json.dumps(fields, separators=(",", ":")).encode()
    head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    return f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body


def ask(server, requests, clients=1):
    """Return a reply to each request, in order. Each client waits for one before it asks again."""
    waiting, replies = enumerate(requests), {}
    with ExitStack() as opened, selectors.DefaultSelector() as selector:

        def send_next(connection):
            at, request = next(waiting, (None, None))
            if request is not None:
                selector.register(connection, selectors.EVENT_READ, (at, time.perf_counter()))
                connection.sendall(request)

        for _ in range(clients):
            send_next(opened.enter_context(socket.create_connection(("127.0.0.1", server.port))))
        while selector.get_map():
            for key, _ in selector.select():
                at, start = key.data
                replies[at] = Reply(*_read(key.fileobj), time.perf_counter() - start)
                selector.unregister(key.fileobj)
                send_next(key.fileobj)
    return [replies[at] for at in range(len(replies))]


def in_turns(cases, clients=1):
    """Time each pair of a server and its requests. They take turns, and so share any slow spell."""
    timings = [Timing([], 0, 1e-9) for _ in cases]
    for turn in range(TURNS):
        for at, (server, requests) in enumerate(cases):
            own = requests[len(requests) * turn // TURNS : len(requests) * (turn + 1) // TURNS]
            cpu, start = server.cpu_seconds(), time.perf_counter()
            replies = ask(server, own, clients)
            seconds, cpu = time.perf_counter() - start, server.cpu_seconds() - cpu
            assert all(reply.status == 200 for reply in replies)
            so_far = timings[at]
            timings[at] = Timing(
                so_far.replies + replies, so_far.seconds + seconds, so_far.cpu + cpu
            )
    return timings


def items_of(reply):
    assert reply.status == 200, reply.body
    return [entry["item"] for entry in json.loads(reply.body)["items"]]


def _read(connection):
    head, _, body = connection.recv(65536).partition(b"\r\n\r\n")
    missing = int(re.search(rb"content-length: (\d+)", head)[1]) - len(body)
    if missing:
        body += connection.recv(missing, socket.MSG_WAITALL)
    return int(head[9:12]), body
