"""Keeps a broken standard output or error from making the command, or the app inside it, fail."""

import io
import sys
from typing import Any


class _Forgiving(io.FileIO):
    """Drops what cannot be written, as when `| head` has closed the pipe or a log's disk is full."""

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError:
            return len(data)


def make_streams_forgiving() -> None:
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        if not isinstance(stream, io.TextIOWrapper):
            continue
        stream.reconfigure(errors="replace")
        if not stream.isatty():
            raw = _Forgiving(stream.fileno(), "w", closefd=False)
            setattr(
                sys,
                name,
                io.TextIOWrapper(io.BufferedWriter(raw), stream.encoding, "replace", line_buffering=True),
            )
