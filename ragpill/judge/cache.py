"""The judge's rulings on disk, one per rubric and vote."""

import sqlite3
import warnings
from pathlib import Path
from typing import Any

from ragpill.common.files import locking
from ragpill.common.redaction import redact
from ragpill.judge.prompt import Ruling
from ragpill.settings import create_home, home

_DAMAGE = ("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR")  # the last means a table with other columns


class RulingCache:
    """A SQLite table of rulings. Its file is not opened until the first ruling is looked up."""

    def __init__(self) -> None:
        self._path = home() / "judge-cache-1.db"  # the number is the format's version
        self._db: sqlite3.Connection | None = None

    def __del__(self) -> None:
        if getattr(self, "_db", None):
            self._close()

    def get(self, key: str) -> Ruling | None:
        row = self._execute("SELECT holds, reason FROM rulings WHERE key = ?", key)
        return None if row is None else Ruling(bool(row[0]), row[1])

    def keep(self, key: str, ruling: Ruling) -> Ruling:
        """Stores a ruling unless the key already has one, and returns the stored one.

        That way all attempts that ask the same thing get the same ruling, and so does a rerun.
        """
        self._execute(
            "INSERT OR IGNORE INTO rulings VALUES (?, ?, ?)", key, ruling.holds, redact(ruling.reason)
        )
        stored = self.get(key)
        return ruling if stored is None else stored

    def _execute(self, statement: str, *values: object) -> Any:
        try:
            return self._connection().execute(statement, values).fetchone()
        except sqlite3.DatabaseError as error:
            if not getattr(error, "sqlite_errorname", "").startswith(_DAMAGE):
                raise
            self._close()
            for suffix in ("", "-wal", "-shm"):
                Path(f"{self._path}{suffix}").unlink(missing_ok=True)
            message = (
                f"the judge's cache {self._path} was damaged ({error}), so it was replaced by an empty one"
            )
            warnings.warn(message, stacklevel=1)
        return self._connection().execute(statement, values).fetchone()

    def _connection(self) -> sqlite3.Connection:
        if self._db is None:
            create_home(self._path.parent)
            self._db = sqlite3.connect(self._path, timeout=30, isolation_level=None, check_same_thread=False)
            # SQLite does not wait for other processes when it changes the journal mode, so this needs a lock.
            with locking(self._path.with_suffix(".lock")):
                self._db.executescript(
                    "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
                    "CREATE TABLE IF NOT EXISTS rulings (key TEXT PRIMARY KEY, holds INTEGER, "
                    "reason TEXT) WITHOUT ROWID"
                )
        return self._db

    def _close(self) -> None:
        if self._db:
            self._db.close()
        self._db = None
