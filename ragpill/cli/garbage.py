"""Spares the command most of Python's garbage collection, without losing what the app has yet to write.

Python never walks frozen objects, which saves time during a run and at exit. But it never finalizes them
either, so a file that the app left open would lose the text in its buffer. If any object has such work to do,
all are thawed before the command exits.
"""

import gc
import io
from contextlib import suppress
from itertools import compress
from typing import Any

# These keep nothing back that is still to be written.
_HARMLESS_TYPES = (io.FileIO, io.BufferedReader, io.BytesIO, io.StringIO)
_HARMLESS_PACKAGES = ("builtins", "asyncio", "_asyncio", "socket", "ssl", "subprocess", "regex", "ragpill")
_must_thaw = False


def exempt_libraries() -> None:
    """Freezes what is loaded without looking at it. Call this only before any of the user's code has run."""
    gc.freeze()


def collect_only_new_garbage() -> None:
    """Turns garbage collection on, but exempts the libraries, the app and the sheet that are loaded."""
    _freeze()
    gc.set_threshold(50_000)
    gc.enable()


def prepare_to_exit() -> None:
    _freeze()
    if _must_thaw:
        gc.unfreeze()
        # Python does not close the app's files if one of its threads is still running.
        for unfinished in _with_work_left():
            if isinstance(unfinished, io.IOBase):
                with suppress(Exception):
                    unfinished.flush()


def _freeze() -> None:
    global _must_thaw
    _must_thaw = _must_thaw or bool(_with_work_left())
    gc.freeze()


def _with_work_left() -> list[Any]:
    """The objects that are not frozen, and whose finalizer may have something to write."""
    objects = gc.get_objects()
    types = list(map(type, objects))
    kinds = {
        kind
        for kind in set(types)
        if hasattr(kind, "__del__")
        and kind not in _HARMLESS_TYPES
        and str(kind.__module__).partition(".")[0] not in _HARMLESS_PACKAGES
    }
    return [each for each in compress(objects, map(kinds.__contains__, types)) if not _is_done(each)]


def _is_done(value: Any) -> bool:
    """Whether it is a closed file, or a standard stream, which Python always flushes."""
    with suppress(Exception):
        return isinstance(value, io.IOBase) and (value.closed or value.fileno() <= 2)
    return False
