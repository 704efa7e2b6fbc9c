"""A library's SQLite file: opening it, its format version, and transactions.

It keeps SQLite's rollback journal rather than a write-ahead log. A write is one video and takes
moments, so readers hardly wait; and the library stays one file, which works on read-only media.
"""

import sqlite3
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import resources
from pathlib import Path

from longwatch.errors import LibraryError

VERSION = 1
_APPLICATION_ID = int.from_bytes(b"LWLB")
_PAGE_BYTES = 16_384  # smaller pages hold two frames each, and waste a quarter
_WAIT_S = 120.0  # for another process's transaction


class Database:
    """The file at `path`, which the first write creates; or, given None, one in memory."""

    def __init__(self, path: Path | None, content: bytes | None = None) -> None:
        self.path, self._content = path, content
        self._lock = threading.RLock()
        self._connection: sqlite3.Connection | None = None

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """Everything read inside is from one state of the library."""
        with self._transaction(write=False) as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """Everything written inside is stored, or none of it."""
        with self._transaction(write=True) as connection:
            yield connection

    def exists(self) -> bool:
        return self.path is None or self.path.exists()

    def content(self) -> bytes:
        with self.reading() as connection:
            return connection.serialize()

    def close(self) -> None:
        """Let go of the file. Using it again opens it again."""
        with self._lock:
            if self._connection is not None and self.path is not None:
                self._connection.close()
                self._connection = None

    @contextmanager
    def _transaction(self, *, write: bool) -> Iterator[sqlite3.Connection]:
        with self._lock:
            try:
                connection = self._connection = self._connection or self._open(create=write)
                if connection.in_transaction:
                    yield connection
                    return
                with connection:
                    connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
                    yield connection
            except sqlite3.DatabaseError as error:
                raise LibraryError(self._explain(error)) from error

    def _open(self, *, create: bool) -> sqlite3.Connection:
        if self.path is not None and not self.path.is_file():
            if self.path.exists():
                raise LibraryError(f"{self.path} is not a file. Name one, such as videos.db.")
            if not create:
                raise LibraryError(
                    f"There is no library at {self.path}. Check the path, or make one with "
                    "`longwatch index`."
                )
        connection = sqlite3.connect(
            self.path or ":memory:", _WAIT_S, isolation_level=None, check_same_thread=False
        )
        weakref.finalize(self, connection.close)
        if self._content:
            connection.deserialize(self._content)
        connection.execute("PRAGMA foreign_keys = ON")
        connection.execute(f"PRAGMA page_size = {_PAGE_BYTES}")
        if _is_blank(connection):
            _create(connection)
        (application,) = connection.execute("PRAGMA application_id").fetchone()
        (version,) = connection.execute("PRAGMA user_version").fetchone()
        if application != _APPLICATION_ID:
            raise LibraryError(self._not_ours())
        if version > VERSION:
            raise LibraryError(
                f"{self.path} has format version {version}, and this longwatch reads up to "
                f"{VERSION}. Upgrade longwatch."
            )
        return connection

    def _not_ours(self) -> str:
        return f"{self.path} is not a longwatch library, and was left as it is. Name another file."

    def _explain(self, error: sqlite3.DatabaseError) -> str:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code == sqlite3.SQLITE_NOTADB:
            return self._not_ours()
        remedy = {
            sqlite3.SQLITE_BUSY: "Another program is holding it. Try again when that is done.",
            sqlite3.SQLITE_CANTOPEN: "Check that its folder exists and can be written to.",
            sqlite3.SQLITE_CORRUPT: "Restore it from a backup, or index into a new library.",
            sqlite3.SQLITE_READONLY: "Check the permissions of the file and its folder.",
        }.get(code, "Check the free space. Finished videos are kept, and the next run goes on.")
        return f"The library {self.path} cannot be used ({error}). {remedy}"


def _is_blank(connection: sqlite3.Connection) -> bool:
    return connection.execute("SELECT 1 FROM sqlite_master").fetchone() is None


def _create(connection: sqlite3.Connection) -> None:
    schema = resources.files(__package__).joinpath("schema.sql").read_text()
    marks = f"PRAGMA application_id = {_APPLICATION_ID}; PRAGMA user_version = {VERSION};"
    try:
        connection.executescript(f"BEGIN IMMEDIATE; {marks}\n{schema}\nCOMMIT;")
    except sqlite3.OperationalError:
        connection.rollback()
        if _is_blank(connection):  # otherwise another process was first
            raise
