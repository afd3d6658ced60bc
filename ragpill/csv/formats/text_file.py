"""Reads CSV and TSV, in whatever encoding and with whatever separator they were saved."""

import csv
import io
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice, pairwise
from typing import Any

import chardet

from ragpill.csv.formats.grid import (
    HEADER_WITHIN_ROWS,
    MAX_CELL_LENGTH,
    MAX_ROWS,
    TOO_MANY_ROWS,
    Grid,
    trimmed,
)
from ragpill.csv.problems import place, refusal

SEPARATORS = {",": "comma", ";": "semicolon", "\t": "tab"}
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[,;\t]*(?:\r\n|\r|\n)', re.IGNORECASE)
# A quoted cell of JSON whose own quotes are written \" rather than "".
_ESCAPED_JSON_CELL = re.compile(
    r'(?<![^,;\t \r\n])"\{\s*\\"(?!")(?:[^"\\]|\\.)*+"(?= *(?:[,;\t\r\n]|\Z))', re.DOTALL
)
_limit_in_use = threading.Lock()


def read_text_file(
    path: str, data: bytes, encoding: str | None, header_score: Callable[[list[str]], int]
) -> Grid:
    """Reads a CSV or TSV file, with the separator that makes one of its rows look most like the header."""
    if encoding is None:
        sample = _lines_beyond_ascii(data)
        found = chardet.detect(
            sample,
            encoding_era=chardet.EncodingEra.MODERN_WEB,
            max_bytes=len(sample) + 1,
            empty_input_encoding="ascii",
        )
        encoding = found["encoding"]
    if encoding is None:
        raise refusal(path, "this is not a text file. Save it as CSV or xlsx.")
    try:
        text = data.decode(encoding).removeprefix("\ufeff")
    except (UnicodeError, LookupError) as error:
        raise refusal(
            path, f"cannot read it as {encoding} ({error}). Save it as 'CSV UTF-8', or give its encoding."
        ) from None
    text = _with_plain_quotes(text)
    with _long_cells_allowed():
        if declared := _SEPARATOR_LINE.match(text):  # Excel shows no row for this line
            text, separator = text[declared.end() :], declared[1]
        else:
            separator = max(
                SEPARATORS, key=lambda candidate: _best_score(text[:200_000], candidate, header_score)
            )
        return Grid(path, "", _rows(path, text, separator), encoding=encoding.lower(), separator=separator)


def _with_plain_quotes(text: str) -> str:
    if '\\"' not in text:
        return text
    return _ESCAPED_JSON_CELL.sub(lambda cell: '"' + cell[0][1:-1].replace('"', '""') + '"', text)


def written_rows(text: str, separator: str) -> tuple[str, list[str]]:
    """Returns the `sep=` line, if any, and each row exactly as it is written, with its line ending."""
    declared = _SEPARATOR_LINE.match(text)
    before, text = (declared[0], text[declared.end() :]) if declared else ("", text)
    lines = io.StringIO(text, newline="").readlines()
    with _long_cells_allowed():
        reader: Any = _reader(_with_plain_quotes(text), separator, strict=True)
        ends = [reader.line_num for _ in reader]
    return before, ["".join(lines[start:end]) for start, end in pairwise([0, *ends])]


def _lines_beyond_ascii(data: bytes) -> bytes:
    """The sample to detect the encoding from: mostly the lines that are not plain ASCII.

    Many English lines would outvote the few that tell one encoding from another. The start of the file is
    kept too, because without it a lone `ø` in an English line is detected as Baltic.
    """
    if b"\0" in data or b"\x1b$" in data:  # in UTF-16 and ISO-2022, bytes below 128 are not ASCII either
        return data
    lines = b"".join(line for line in data.splitlines(keepends=True) if not line.isascii())
    return data[:80] + lines if lines and data[:80].isascii() else lines


@contextmanager
def _long_cells_allowed() -> Iterator[None]:
    """The csv module has one limit for the whole process, so it is raised only while a file is read."""
    with _limit_in_use:
        earlier = csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL_LENGTH))
        try:
            yield
        finally:
            csv.field_size_limit(earlier)


def _reader(text: str, separator: str, *, strict: bool) -> Iterator[list[str]]:
    # Not `StringIO`, which would hold the whole text at four bytes a character.
    lines = io.TextIOWrapper(io.BytesIO(text.encode(errors="replace")), "utf-8", newline="")
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _best_score(text: str, separator: str, header_score: Callable[[list[str]], int]) -> int:
    rows = _reader(text, separator, strict=False)
    return max(map(header_score, islice(rows, HEADER_WITHIN_ROWS)), default=0)


def _rows(path: str, text: str, separator: str) -> list[list[str]]:
    rows: list[list[str]] = []
    try:
        for row in _reader(text, separator, strict=True):
            rows.append(trimmed(row))
            if len(rows) > MAX_ROWS:
                raise refusal(path, TOO_MANY_ROWS)
    except csv.Error as error:
        if "field limit" in str(error):
            message = (
                f"a cell is longer than the limit of {MAX_CELL_LENGTH:,} characters, "
                f"or its quote is not closed."
            )
        else:
            message = (
                'a quote (") that opens a cell is not closed at the end of that cell. '
                'Put the whole cell in quotes, and write each quote inside it twice ("").'
            )
        raise refusal(place(path, row=len(rows) + 1), message) from None
    return rows
