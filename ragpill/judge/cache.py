"""The judge's rulings on disk, one per rubric and vote."""

import sqlite3

from filelock import FileLock

from ragpill.common.redaction import redact
from ragpill.judge.prompt import Ruling
from ragpill.settings import home


class RulingCache:
    def __init__(self) -> None:
        path = home(create=True) / "judge-cache-1.db"  # the number is the format's version
        self._db = sqlite3.connect(path, timeout=30, isolation_level=None, check_same_thread=False)
        with FileLock(
            path.with_suffix(".lock")
        ):  # changing the journal mode does not wait for other processes
            self._db.executescript(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
                "CREATE TABLE IF NOT EXISTS rulings (key TEXT PRIMARY KEY, holds INTEGER, "
                "reason TEXT) WITHOUT ROWID"
            )

    def __del__(self) -> None:
        if hasattr(self, "_db"):
            self._db.close()

    def get(self, key: str) -> Ruling | None:
        row = self._db.execute("SELECT holds, reason FROM rulings WHERE key = ?", (key,)).fetchone()
        return None if row is None else Ruling(bool(row[0]), row[1])

    def keep(self, key: str, ruling: Ruling) -> Ruling:
        """The first ruling stands, so that a rerun agrees with every attempt that asked the same."""
        self._db.execute(
            "INSERT OR IGNORE INTO rulings VALUES (?, ?, ?)", (key, ruling.holds, redact(ruling.reason))
        )
        stored = self.get(key)
        return ruling if stored is None else stored
