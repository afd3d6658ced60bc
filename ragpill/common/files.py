"""Protects files from being left half written, by a crash or by two writers at once."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import portalocker

from ragpill.common.forks import close_in_children


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Gives a path to write to. If the block ends without an error, that file takes the place of `path`."""
    draft = path.with_name(f".{secrets.token_hex(4)}-{path.name}")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


class Locked(Exception):
    """Someone else holds the lock."""


@contextmanager
def locking(path: Path, *, wait: bool = True) -> Iterator[None]:
    """Holds a lock on this file against other processes and threads. Forked children do not keep it."""
    # filelock is not used here. Once imported, it makes `os.fork` raise if two of the app's threads fork at
    # the same time.
    with path.open("ab") as file:
        try:
            portalocker.lock(file, portalocker.LOCK_EX if wait else portalocker.LOCK_EX | portalocker.LOCK_NB)
        except portalocker.AlreadyLocked:
            raise Locked from None
        stop_closing_in_children = close_in_children(file.fileno())
        try:
            yield
        finally:
            stop_closing_in_children()
