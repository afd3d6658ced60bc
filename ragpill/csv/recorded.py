"""Reads answers that were recorded elsewhere, from a table, a JSONL file or a DataFrame."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from pydantic_evals import Case

from ragpill.base.metadata import TestCaseMetadata
from ragpill.common.plain import shorten, to_plain, to_text
from ragpill.csv.any_table import nested, path_of, read_records
from ragpill.csv.formats.tables import TableSource
from ragpill.csv.header import header_key, input_name
from ragpill.csv.importing.roles import OUTPUT
from ragpill.csv.problems import place, refusal
from ragpill.errors import UsageError, did_you_mean
from ragpill.results.answers import Answer
from ragpill.results.records import Reply
from ragpill.results.replies import evidence_of
from ragpill.results.returned.unpacking import amount, unpack

# The headers that each role is known by, unless the caller names another.
_HEADERS = {
    "input": ("input", "question"),
    "output": ("output", "answer"),
    "context": ("context", "contexts", "sources"),
    "reference": ("reference",),
    "tool_calls": ("tool_calls",),
    "conversation_id": ("conversation_id",),
    "tokens": ("tokens",),
    "cost": ("cost",),
    "latency": ("latency",),
}
_NUMBER = r"(?P<number>(?:\d*\.?\d+|0,\d+|\d+,(?!\d{3}\b)\d+)(?:e[-+]?\d\d?)?)"
_MEASURES = {
    "tokens": re.compile(r"(?P<number>\d{1,3}(?:[,. ]\d{3})+|\d+)(?:\.0)?"),
    "cost": re.compile(rf"\$? ?{_NUMBER} ?(?:\$|usd)?", re.IGNORECASE),
    "latency": re.compile(rf"{_NUMBER} ?(?:ms|s|sec|seconds?)?", re.IGNORECASE),
}
_ROLE_BY_KEY = {header_key(header): role for role, headers in _HEADERS.items() for header in headers}


@dataclass
class Recorded:
    roles: dict[str, str]  # the role of each header, in the table's order; empty for a header with no role
    rows: list[tuple[Case[Any, Any, Any], Reply]]


def read_recorded(
    source: TableSource, columns: Mapping[str, str] | None = None, *, needs_question: bool
) -> Recorded:
    """Reads a case and its recorded reply from each row.

    Args:
        source: A DataFrame, or the path or URL of a table.
        columns: The table's own header for each role, such as `{"output": "response"}`.
        needs_question: Refuse a table that has no column of questions.
    """
    named = {}
    for role, header in (columns or {}).items():
        if header_key(role) not in _ROLE_BY_KEY:
            raise UsageError(f"columns has {role!r}, but it maps: {', '.join(_HEADERS)}.")
        named[header_key(header)] = _ROLE_BY_KEY[header_key(role)]
    role_by_key = {key: role for key, role in _ROLE_BY_KEY.items() if role not in named.values()} | named
    path, records = path_of(source), read_records(source, role_by_key)
    roles = {header: "" for _, record in records for header in record}
    headers: dict[str, str] = {}
    for header in roles:
        if role := role_by_key.get(header_key(header), ""):
            if headers.setdefault(role, header) != header:
                raise refusal(
                    place(path),
                    f"both {headers[role]!r} and {header!r} could be the {role}. Rename or map one, "
                    f"as in --column {role}={header}.",
                )
            roles[header] = role
    for role in ("output", *(["input"] if needs_question else []), *named.values()):
        if role not in headers:
            wanted = next((h for h in (columns or {}).values() if named[header_key(h)] == role), None)
            shown = repr(wanted) if wanted else " or ".join(map(repr, _HEADERS[role]))
            hint = (
                did_you_mean(wanted or role, roles) or f" The columns are: {shorten(', '.join(roles), 200)}."
            )
            hint += "" if wanted else f" Name yours with --column {role}=HEADER (in Python, columns)."
            raise refusal(place(path), f"there is no {shown} column.{hint}" if records else "it has no rows.")
    if "output" not in named.values() and (other := _likelier_output(roles, headers["output"])):
        raise refusal(
            place(path),
            f"{headers['output']!r} may hold the gold answers, and {other!r} the app's. Say which is the "
            f"app's, as in --column output={other}.",
        )
    return Recorded(roles, [_row(number, record, headers) for number, record in records])


def _likelier_output(roles: dict[str, str], chosen: str) -> str | None:
    """Finds a column that is more likely to hold the app's answers than a column named `answer` is.

    Many data sets call the gold answer `answer`, and checking that against itself would always pass.
    """
    others = (header for header, role in roles.items() if not role and header_key(header) in OUTPUT)
    return next(others, None) if header_key(chosen) == "answer" else None


def _row(number: int, record: dict[str, Any], headers: dict[str, str]) -> tuple[Case[Any, Any, Any], Reply]:
    given = {role: record.get(header) for role, header in headers.items()}
    for role in headers.keys() - _MEASURES.keys():  # measures stay among the attributes too
        record.pop(headers[role], None)
    keywords = {
        name: _as_in_a_cell(value)
        for header, value in record.items()
        if (name := input_name(header)) and name != "question" and value not in (None, "")
    }
    metadata = TestCaseMetadata(
        named_inputs=bool(keywords),
        attributes={header: value for header, value in record.items() if value is not None},
        conversation_id=to_text(given.get("conversation_id")) or None,
    )
    tokens, cost, latency = (_measure(role, given.get(role)) for role in _MEASURES)
    reply = Reply("", 0, 0, latency, to_plain(given["output"]))
    sources, calls = _listed(given.get("context")), _listed(given.get("tool_calls"))
    count = None if tokens is None else int(tokens)
    reply.evidence = evidence_of(unpack(Answer("", sources, calls, count, cost=cost)))
    if reply.output is None:
        reply.error = f"no answer is recorded in row {number}"
    inputs = {"question": given.get("input"), **keywords} if keywords else given.get("input")
    return Case(inputs=inputs, expected_output=given.get("reference"), metadata=metadata), reply


def _measure(role: str, cell: Any) -> float | None:
    """Reads a count of tokens, a cost or a latency. Returns `None` if the cell cannot be read as one."""
    if not isinstance(cell, str):
        return amount(cell)
    if not (match := _MEASURES[role].fullmatch(cell.strip())):
        return None
    if role == "tokens":
        return float(re.sub(r"\D", "", match["number"]))
    return float(match["number"].replace(",", ".")) / (1000 if cell.strip().lower().endswith("ms") else 1)


def _as_in_a_cell(value: Any) -> str:
    """The value as text. 3.0 becomes "3", since pandas stores whole numbers as floats if any are missing."""
    return to_text(int(value) if isinstance(value, float) and value.is_integer() else value)


def _listed(cell: Any) -> Any:
    """Parses a cell that holds a list. Any other cell is returned unchanged."""
    return nested(cell) if isinstance(cell, str) and cell.startswith("[") else cell
