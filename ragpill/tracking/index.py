"""An index of where each attempt's records are in the run file.

Only offsets are kept, because holding the records themselves would double the memory that a run needs.
"""

import sys
import threading
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import replace

from ragpill.results.records import Check, End, Grading, PlannedCase, Reply, Span, Spans, Start, Table
from ragpill.results.run_results import AttemptKey, RunResults
from ragpill.results.runfile import RunReader
from ragpill.results.summary import attempt_outcome


class Graded(NamedTuple):
    """The file offsets of an attempt's case, spans, reply and grading. `spans` is 0 if there are none."""

    case: int
    spans: int
    reply: int
    grading: int
    has_failed: bool


class RunIndex:
    start: Start
    end: End | None = None
    _outline: RunResults  # the run with only the names of its tables

    def __init__(self, path: Path) -> None:
        self.path = path
        self.graded: dict[AttemptKey, Graded] = {}
        self._reader = RunReader(path, skip=())
        self._cases: dict[str, tuple[int, int, int]] = {}  # offset, repeat, and how many checks
        self._replies: dict[AttemptKey, tuple[int, int]] = {}
        self._spans: dict[AttemptKey, int] = {}
        self._changed: dict[AttemptKey, None] = {}
        self._lock = threading.Lock()

    def catch_up(self) -> None:
        with self._lock:
            self._read_on()

    def take_changed(self) -> list[AttemptKey]:
        """The attempts that were graded since the last call."""
        with self._lock:
            changed, self._changed = self._changed, {}
        return list(changed)

    def _read_on(self) -> None:
        for record in self._reader:
            at = self._reader.record_offset
            if isinstance(record, Spans | Reply | Grading):
                key = sys.intern(record.case_id), record.attempt
                if isinstance(record, Spans):
                    self._spans[key] = at
                elif isinstance(record, Reply):
                    self._replies[key] = self._spans.pop(key, 0), at
                # A grading that still waits for column evaluators would only have to be sent twice.
                elif len({verdict.check_id for verdict in record.verdicts}) >= self._cases[key[0]][2]:
                    has_failed = attempt_outcome(record.verdicts) == "failed"
                    self.graded[key] = Graded(self._cases[key[0]][0], *self._replies[key], at, has_failed)
                    self._changed[key] = None
            elif isinstance(record, PlannedCase):
                self._cases[sys.intern(record.case_id)] = at, record.repeat, len(record.checks)
            elif isinstance(record, Table):
                self._outline.tables.append(replace(record, rows={}))
            elif isinstance(record, Start):
                self.start, self.end, self._cases, self._spans = record, None, {}, {}
                self._outline = RunResults(self.path, record)
            elif isinstance(record, End):
                self.end = record

    @property
    def has_sheet(self) -> bool:
        return bool(self._outline.tables)

    def place(self, check: Check) -> str:
        return self._outline.place(check)

    def is_planned(self, key: AttemptKey) -> bool:
        """Whether the attempt is still planned. Its case may have left the sheet before a resume."""
        return key[1] < self._cases.get(key[0], (0, 0))[1]

    def read(self, key: AttemptKey) -> tuple[PlannedCase, list[Span], Reply, Grading]:
        at = self.graded[key]
        spans = self._record(at.spans).spans if at.spans else []
        return self._record(at.case), spans, self._record(at.reply), self._record(at.grading)

    def _record(self, offset: int) -> Any:
        return next(iter(RunReader(self.path, skip=(), offset=offset)))
