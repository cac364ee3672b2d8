"""Fixtures that give each test an empty SQLite file, and then an empty PostgreSQL schema."""

import os
import shutil
import socket
import subprocess
import tempfile
from itertools import count
from pathlib import Path

import pytest

PASSWORD = "open-sesame"


class Postgres:
    """A real server on a free loopback port, with its files in a folder of its own."""

    def __init__(self, programs, folder):
        self.programs, self.folder, self.numbers = programs, folder, count()
        self.user = "postgres" if os.name == "posix" and os.geteuid() == 0 else None  # never root
        if self.user:
            shutil.chown(folder, self.user)
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        (folder / "password").write_text(PASSWORD)
        access = "--username=shop", "--pwfile=password", "--auth=password"
        self.run("initdb", "--no-sync", "--encoding=UTF8", *access)
        self.start()

    def run(self, program, *arguments):
        command = [self.programs / program, "--pgdata=data", *arguments]
        subprocess.run(
            command, cwd=self.folder, user=self.user, check=True, stdout=subprocess.DEVNULL
        )

    def start(self):
        # No test stops the machine, and syncing would take most of their time.
        settings = f"-p {self.port} -h 127.0.0.1 -c unix_socket_directories= -c fsync=off"
        self.run("pg_ctl", "--log=log", "--options", settings, "start")

    def stop(self):
        self.run("pg_ctl", "--mode=immediate", "stop")

    @property
    def url(self):
        return f"postgresql://shop:{PASSWORD}@127.0.0.1:{self.port}/postgres"

    def new_schema(self):
        """Return the URL of an empty schema, which costs far less than a database."""
        import psycopg

        name = f"test{next(self.numbers)}"
        with psycopg.connect(self.url, autocommit=True) as connection:
            connection.execute(f"CREATE SCHEMA {name}")
        return f"{self.url}?options=-csearch_path%3D{name}"


@pytest.fixture(scope="session")
def postgres():
    pytest.importorskip("psycopg")
    found = [shutil.which("initdb"), *Path("/usr/lib/postgresql").glob("*/bin/initdb")]
    if not any(found):
        pytest.skip("PostgreSQL is not installed")
    with tempfile.TemporaryDirectory(prefix="rankwise-postgres-") as folder:
        server = Postgres(Path(next(filter(None, found))).resolve().parent, Path(folder))
        yield server
        server.stop()


@pytest.fixture(params=["sqlite", "postgresql"])
def new_location(request, tmp_path_factory):
    """Return a function that gives another empty place for a store."""
    if request.param == "sqlite":
        return lambda: str(tmp_path_factory.mktemp("store") / "events.db")
    return request.getfixturevalue("postgres").new_schema


@pytest.fixture
def location(new_location):
    return new_location()
