"""Reads a table that is not a test sheet, such as gold answers or recorded answers."""

import ast
import codecs
import os
import re
import warnings
from collections.abc import Callable, Mapping
from contextlib import suppress
from itertools import zip_longest
from typing import Any

import msgspec

from ragpill.csv.formats.grid import HEADER_WITHIN_ROWS
from ragpill.csv.formats.links import file_name, name_of
from ragpill.csv.formats.tables import TableSource, frame_rows, read_bytes, read_grids
from ragpill.csv.header import header_key, lost_headers
from ragpill.csv.problems import Problem, SheetError, refusal

# For each row: its number as the author sees it, and its cells by header.
Records = list[tuple[int, dict[str, Any]]]
# The cells that may not hold what their author typed, such as dates, by row number and header.
DoubtfulCells = dict[tuple[int, str], Problem]

JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
_STRING = r"""'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+\""""
_AS_NUMPY_WRITES = re.compile(
    rf"(?P<item>{_STRING}|[\d}}\]])(?P<gap>\s+(?=['\"\d{{\[]))?|\barray(?=\()|,\s*dtype=[^()]*(?=\))"
)


def path_of(source: TableSource) -> str:
    return name_of(source) if isinstance(source, str | os.PathLike) else ""


def read_records(
    source: TableSource,
    role_by_key: Mapping[str, str],
    *,
    numbers_as_typed: bool = False,
    doubtful: DoubtfulCells | None = None,
) -> Records:
    """Reads the rows of a table.

    Args:
        source: A DataFrame, or the path or URL of a CSV, workbook, JSONL or JSON file.
        role_by_key: The role of each known header, by `header_key`. The row with the most roles is taken as
            the header.
        numbers_as_typed: Keep JSON's decimal numbers as text, so that 1.10 does not become 1.1.
        doubtful: Collects the doubtful cells, for the caller to deal with. Without it, a doubtful cell
            in a column that has a role is refused. A cell that cannot be read at all is always refused.
    """
    if not isinstance(source, str | os.PathLike) and hasattr(source, "itertuples"):
        header, rows = frame_rows(source)
        _refuse_repeated_header(header, "DataFrame")
        return [(number, dict(zip(header, row, strict=True))) for number, row in enumerate(rows, 2)]
    path = path_of(source)
    is_json = file_name(path).lower().endswith(JSON_SUFFIXES)
    if is_json and isinstance(source, str | os.PathLike):
        return _json_records(path, read_bytes(source), str if numbers_as_typed else None)

    def score(cells: list[str]) -> int:
        return len({role_by_key.get(header_key(cell)) for cell in cells} - {None})

    grid = max(
        read_grids(source, score), key=lambda g: max(map(score, g.rows[:HEADER_WITHIN_ROWS]), default=0)
    )
    top = max(range(min(len(grid.rows), HEADER_WITHIN_ROWS)), key=lambda at: score(grid.rows[at]), default=0)
    header = grid.rows[top] if grid.rows else []
    _refuse_repeated_header(header, grid.place(top + 1))
    problems = lost_headers(grid, top + 1)
    for (number, column), doubt in grid.doubts.items():
        name = header[column] if number > top + 1 and column < len(header) else ""
        if not name:
            continue
        problem = Problem(grid.place(number, column), doubt)
        if doubtful is not None and not grid.is_lost(number, column):
            doubtful[number, name] = problem
        elif header_key(name) in role_by_key or grid.is_lost(number, column):
            problems.append(problem)
    if problems:
        raise SheetError(problems)
    records = []
    for number, cells in enumerate(grid.rows[top + 1 :], top + 2):
        if len(cells) > len(header):
            raise refusal(
                grid.place(number, len(header)),
                "the row has more cells than the header. Put cells in quotes.",
            )
        if cells and cells != header:  # the header repeats where two files were joined
            records.append(
                (number, {name: cell or None for name, cell in zip_longest(header, cells) if name})
            )
    return records


def _refuse_repeated_header(header: list[str], where: str) -> None:
    for name in {name for name in header if name and header.count(name) > 1}:
        raise refusal(where, f"there are two {name!r} columns. Rename or delete one.")


def _json_records(path: str, data: bytes, float_hook: Callable[[str], Any] | None) -> Records:
    """Reads JSONL, which has one object on each line, or one JSON list of objects."""
    data = data.removeprefix(codecs.BOM_UTF8)
    if data.lstrip().startswith(b"["):
        try:
            listed = msgspec.json.Decoder(list[dict[str, Any]], float_hook=float_hook).decode(data)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise refusal(path, f"this is no list of JSON objects in UTF-8 ({error}).") from None
        return list(enumerate(listed, 1))
    decoder, records = msgspec.json.Decoder(dict[str, Any], float_hook=float_hook), []
    for number, line in enumerate(data.splitlines(), 1):
        try:
            if line.strip():
                records.append((number, decoder.decode(line)))
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise refusal(f"{path}:line {number}", f"this is no JSON object in UTF-8 ({error}).") from None
    return records


def nested(cell: Any) -> Any:
    """Parses a cell that holds a list or dict as JSON, Python or NumPy writes it. Others are unchanged."""
    if not isinstance(cell, str) or cell[:1] + cell[-1:] not in ("[]", "{}"):
        return cell
    with suppress(msgspec.DecodeError, RecursionError, UnicodeError):
        return msgspec.json.decode(cell)
    # NumPy puts no commas between items, and Python would join such strings into one.
    python = _AS_NUMPY_WRITES.sub(lambda part: (part["item"] or "") + ("," if part["gap"] else ""), cell)
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Python warns about a backslash that starts no escape
        if isinstance(found := ast.literal_eval(python), list | dict):
            return found
    return cell
