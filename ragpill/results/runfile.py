"""Reads and appends to run files."""

import os
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Self, TypeVar

import msgspec

from ragpill.common.files import Locked, locking
from ragpill.common.redaction import may_hold_a_secret, redact
from ragpill.errors import StopRun, UsageError
from ragpill.results.records import FORMAT_VERSION, End, Reply, RunRecord, Start

# What a run's folder holds.
RUN_FILE = "run.jsonl"
SHEET_FOLDER = "sheet"
MLFLOW_NOTE = "mlflow.json"
REVIEWS_FILE = "reviews.json"

SomeRecord = TypeVar("SomeRecord", bound=RunRecord)

_DECODER = msgspec.json.Decoder(RunRecord)
_ENCODER = msgspec.json.Encoder()
_LONGEST_END_RECORD = 65536


class RunReader:
    """Each pass yields the whole records added since the last, so it can follow a live run."""

    def __init__(self, path: Path, *, skip: tuple[str, ...] = ("spans",), offset: int = 0) -> None:
        self.path = path
        self.record_offset = self.offset = offset  # of the latest record, and of the next
        self._skipped = tuple(b'{"record":"%s"' % kind.encode() for kind in skip)

    def __iter__(self) -> Iterator[RunRecord]:
        with self.path.open("rb") as file:
            file.seek(self.offset)
            for line in file:
                if not line.endswith(b"\n"):
                    return  # torn by a crash, or still being written
                record = None if line.startswith(self._skipped) else self._decode(line)
                self.record_offset, self.offset = self.offset, self.offset + len(line)
                if record:
                    yield record

    def _decode(self, line: bytes) -> RunRecord:
        try:
            if (
                self.offset == 0
                and (version := msgspec.json.decode(line, type=_Version).format) > FORMAT_VERSION
            ):
                raise UsageError(f"{self.path} has format {version}, which needs a newer ragpill.")
            record: RunRecord = _DECODER.decode(line)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise UsageError(
                f"{self.path} is damaged at byte {self.offset}, or no run file: {error}"
            ) from None
        return record


class _Version(msgspec.Struct):
    format: int


def read_ends(path: Path) -> tuple[Start | None, End | None]:
    """A run file's first record and its closing one, without reading what lies between."""
    start = next(iter(RunReader(path)), None)
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - _LONGEST_END_RECORD))
        last = file.read().removesuffix(b"\n").rpartition(b"\n")[2]
    try:
        end = _DECODER.decode(last)
    except (msgspec.DecodeError, UnicodeDecodeError):
        end = None
    return (start if isinstance(start, Start) else None), (end if isinstance(end, End) else None)


class RunWriter:
    """The only writer of a run file. Once `append` returns, its records survive if the process is killed."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._open = ExitStack()
        self._failure: StopRun | None = None

    def __enter__(self) -> Self:
        try:
            self._open.enter_context(locking(self.path.with_suffix(".lock"), wait=False))
        except Locked:
            raise UsageError(f"run {self.path.parent.name} is still going in another process.") from None
        self._file = self._open.enter_context(self.path.open("ab", buffering=0))
        return self

    def __exit__(self, *_: object) -> None:
        self._open.close()

    def drop_after(self, offset: int) -> None:
        """Cut off a torn last record."""
        os.truncate(self.path, offset)

    def append(self, records: list[RunRecord]) -> list[RunRecord]:
        """Write the records with every known secret masked, and return them as they were written."""
        lines = _ENCODER.encode_lines(records)
        if may_hold_a_secret(lines):
            records = [*map(masked, records)]
            lines = _ENCODER.encode_lines(records)
        self._write(lines)
        return records

    def close_with(self, end: End) -> None:
        self._write(_ENCODER.encode_lines([end]))
        os.fsync(self._file.fileno())

    def _write(self, lines: bytes) -> None:
        if self._failure:  # anything after a torn record would be unreadable
            raise self._failure
        try:
            while lines:
                lines = lines[self._file.write(lines) :]
        except OSError as error:
            self._failure = StopRun(f"cannot write {self.path}: {error.strerror}")
            raise self._failure from None


def masked(record: SomeRecord) -> SomeRecord:
    """A copy with every known secret masked."""
    copy: SomeRecord = msgspec.convert(redact(msgspec.to_builtins(record)), type(record))
    if isinstance(record, Reply) and isinstance(copy, Reply):
        checked = (_ENCODER.encode([r.output, r.evidence, r.attributes]) for r in (record, copy))
        copy.is_masked |= len(set(checked)) > 1
    return copy
