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

import psutil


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


def items_of(reply):
    assert reply.status == 200, reply.body
    return [entry["item"] for entry in json.loads(reply.body)["items"]]


def _read(connection):
    head, _, body = connection.recv(65536).partition(b"\r\n\r\n")
    missing = int(re.search(rb"content-length: (\d+)", head)[1]) - len(body)
    if missing:
        body += connection.recv(missing, socket.MSG_WAITALL)
    return int(head[9:12]), body
