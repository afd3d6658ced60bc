"""Which traces an MLflow run has already, so that an upload can go on where it stopped."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

UNCONFIRMED = "?"


class SentTrace(NamedTuple):
    content: str  # a digest of the answer and its verdicts
    notes: str  # a digest of what can change in place, or `UNCONFIRMED` until the store has all of it
    new_id: str = ""  # the store's own id for the trace, if it did not keep ours


DELETED = SentTrace("deleted", "-")


class Ledger:
    def __init__(self, path: Path) -> None:
        self._path = path
        lines = (line.split() for line in path.read_text().splitlines()) if path.exists() else ()
        self.entries = {words[0]: SentTrace(*words[1:]) for words in lines if len(words) in (3, 4)}

    def note(self, entries: Iterable[tuple[str, SentTrace]]) -> None:
        added = dict(entries)
        with self._path.open("a") as file:
            # Each entry starts with a newline, so that a half-written entry cannot spoil the next.
            file.write("".join(f"\n{trace_id} {' '.join(entry)}" for trace_id, entry in added.items()))
        self.entries |= added
