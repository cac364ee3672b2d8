"""Connections to SQLite and PostgreSQL, set up so that a commit is on disk."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import Any, Self

from sqlalchemy import URL, Connection, Engine, create_engine, event, text
from sqlalchemy.exc import DBAPIError, SQLAlchemyError

from rankwise.core.errors import SettingError, StoreError
from rankwise.core.extras import require_extra
from rankwise.store.location import Location

_LOCK_SECONDS = 10
_CONNECT_SECONDS = 3

_SQLITE_SETTINGS = ["synchronous=FULL", "fullfsync=ON", "secure_delete=ON"]
# The last frees the store's lock from a machine that froze while it held it.
_POSTGRES_WRITING = (
    f"SELECT set_config('lock_timeout', '{_LOCK_SECONDS}s', true),"
    " set_config('synchronous_commit',"
    " replace(current_setting('synchronous_commit'), 'off', 'on'), true),"
    f" set_config('idle_in_transaction_session_timeout', '{6 * _LOCK_SECONDS}s', true)"
)


class Database:
    """A pool of connections, whose failures are `StoreError`s that hold no password and no row.

    Args:
        location: Where it is.
        create: Whether to make a file that is missing. Only its owner can read it.
    """

    def __init__(self, location: Location, *, create: bool = False) -> None:
        self.location = location
        if location.is_file:
            self.engine = _sqlite(Path(location.address), create)
        else:
            self.engine = _postgres(location)
        self.autocommitting = self.engine.execution_options(isolation_level="AUTOCOMMIT")
        self._idle: list[Any] = []  # SQLite connections, outside the pool

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *raised: object) -> None:
        while self._idle:
            self._idle.pop().close()
        self.engine.dispose()

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """Yield a connection on which each statement stands alone."""
        engine = self.engine if self.location.is_file else self.autocommitting
        with self.explained(), engine.connect() as connection:
            yield connection

    def cells(self, query: str, **values: Any) -> list[Any]:
        """Return the cells of a query that a list waits for, one row after another.

        On SQLite, the pool and the rest of SQLAlchemy would take longer than a small query. Rows
        that were kept whole would have the garbage collector take a third of a large one's time.
        """
        try:
            if not self.location.is_file:
                with self.autocommitting.connect() as connection:
                    return list(chain.from_iterable(connection.execute(text(query), values)))
            try:
                own = self._idle.pop()
            except IndexError:
                own = self.engine.raw_connection()
                own.detach()
            try:
                return list(chain.from_iterable(own.dbapi_connection.execute(query, values)))
            finally:
                self._idle.append(own)
        except (SQLAlchemyError, sqlite3.Error) as error:
            raise self._naming(error) from None

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """Yield a transaction, which is on disk once the block has ended."""
        with self.explained(), self.engine.begin() as connection:
            start = "BEGIN IMMEDIATE" if self.location.is_file else _POSTGRES_WRITING
            connection.exec_driver_sql(start)
            yield connection

    def scrub(self, tables: list[str]) -> None:
        """Clear out what deleted rows left behind in these tables."""
        with self.explained(), self.autocommitting.connect() as connection:
            if not self.location.is_file:
                connection.exec_driver_sql(f"VACUUM {', '.join(tables)}")
                return
            # `secure_delete` misses the copies that a row left when it moved between pages.
            connection.exec_driver_sql("VACUUM")
            if connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar():
                raise StoreError(
                    f"The rows are deleted, but a reader of {self.location} keeps their bytes in "
                    "its write-ahead log. Ask again once that reader has finished."
                )

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Turn a driver's error into one that names the database."""
        try:
            yield
        except (SQLAlchemyError, sqlite3.Error) as error:
            raise self._naming(error) from None

    def _naming(self, error: Exception) -> StoreError:
        cause = error.orig if isinstance(error, DBAPIError) else error
        said = str(cause).partition("\n")[0].rstrip(".")
        return StoreError(f"Cannot use {self.location}: {said}.")


def _sqlite(path: Path, create: bool) -> Engine:
    if create:
        try:
            with suppress(FileExistsError):  # SQLite gives its side files the same mode
                os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
        except OSError as error:
            raise StoreError(f"Cannot create {path}: {error.strerror}.") from error
    # With a URI, a file that has gone is an error, and is not made anew for all to read.
    url = URL.create("sqlite", database=path.absolute().as_uri(), query={"mode": "rw", "uri": "1"})
    engine = create_engine(url, connect_args={"timeout": _LOCK_SECONDS}, hide_parameters=True)

    @event.listens_for(engine, "connect")
    def set_up(connection: sqlite3.Connection, record: Any) -> None:
        for setting in _SQLITE_SETTINGS:
            connection.execute(f"PRAGMA {setting}")

    return engine


def _postgres(location: Location) -> Engine:
    require_extra("postgres", "PostgreSQL")
    import psycopg
    from psycopg.conninfo import conninfo_to_dict

    try:
        given = conninfo_to_dict(location.address)
    except psycopg.Error:
        given = None
    # The driver's messages quote the part of a password that it took for a host or a port.
    if (
        given is None
        or location.address.partition("?")[0].count("@") > 1
        or "@" in str(given.get("dbname"))
    ):
        raise SettingError(
            f"{location} is not a PostgreSQL URL. In a password, write @ as %40, / as %2F and % as "
            "%25, or else set PGPASSWORD."
        )
    patience = {"connect_timeout": _CONNECT_SECONDS, "tcp_user_timeout": 1000 * _LOCK_SECONDS}
    return create_engine(
        "postgresql+psycopg://",
        connect_args=patience | given,
        pool_pre_ping=True,
        hide_parameters=True,
    )
