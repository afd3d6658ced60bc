"""Converts gold answers and gold documents from the shapes that data sets use to a sheet's cells."""

import json
import re
from collections.abc import Mapping
from typing import Any

from ragpill.common.plain import shorten, to_plain, to_text
from ragpill.csv.any_table import nested
from ragpill.csv.formats.grid import cell_text
from ragpill.errors import UsageError
from ragpill.evaluators.built_in import alternatives_in
from ragpill.reading.words import count_words

_ANSWER_FIELDS = ("any", "text", "answer", "answers", "value", "aliases", "expected_response")
_NAME_FIELDS = (
    *("doc_name", "doc_uri", "doc_id", "docid", "document_id", "corpus-id", "corpus_id", "source"),
    *("file_name", "filename", "id", "_id", "title", "name", "url", "metadata"),
)
_TEXT_FIELDS = ("text", "content", "page_content")
_FILE_OR_ID = re.compile(r"[^,;]+\.[A-Za-z]\w{1,3}|[^\s,;]*[A-Za-z][^\s,;]*\d[^\s,;]*|\d+")
_GRADE = re.compile(r"-?\d(?:\.\d+)?")
_MOST_WORDS_OF_A_NAME = 25
_FEWEST_WORDS_OF_A_SENTENCE = 5


def answers_in(cell: Any) -> list[str]:
    """The gold answers in a cell, any one of which is right. In plain text, `|` separates them."""
    value = nested(cell)
    found = alternatives_in(value) if isinstance(value, str) else _answers(value)
    return list(dict.fromkeys(filter(None, map(str.strip, found))))


def _answers(value: Any) -> list[str]:
    if isinstance(value, bool):
        return ["yes", "true"] if value else ["no", "false"]
    if isinstance(value, Mapping):
        fields = [name for name in _ANSWER_FIELDS if name in value]
        if value and not fields:
            raise _unknown_shape("gold answer", value)
        return [answer for name in fields for answer in _answers(value[name])]
    if (items := _items(value)) is not None:
        return [answer for item in items for answer in _answers(item)]
    return [cell_text(value)]


def reference_cell(answers: list[str]) -> str:
    """Joins the answers with `|`. If `Correct` would split that differently, they are written as JSON."""
    joined = " | ".join(answers)
    return joined if alternatives_in(joined) == answers else json.dumps({"any": answers}, ensure_ascii=False)


def documents_in(cell: Any) -> list[str]:
    value = nested(cell)
    found = _split(value) if isinstance(value, str) else _documents(value)
    return list(dict.fromkeys(filter(None, (" ".join(name.split()) for name in found))))


def _split(text: str) -> list[str]:
    """Splits a cell into names. Commas and semicolons separate only file names and ids, not titles."""
    names = []
    for line in re.split(r"\n|(?<! )\|", text):
        parts = [part.strip() for part in re.split("[,;|]", line)]
        names += parts if all(_FILE_OR_ID.fullmatch(part) for part in parts if part) else [line]
    return names


def _documents(value: Any) -> list[str]:
    if isinstance(value, Mapping):
        for name in (*_NAME_FIELDS, *_TEXT_FIELDS):
            if value.get(name) is not None:
                return _documents(value[name])
        # Qrels: a grade for each document.
        if all(_GRADE.fullmatch(to_text(grade)) for grade in value.values()):
            return [to_text(name) for name, grade in value.items() if float(grade) > 0]
        raise _unknown_shape("gold document", value)
    if (items := _items(value)) is None:
        return [cell_text(value)]
    names = []
    for item in items:
        pair = _items(item) or []
        # HotpotQA pairs a title with the number of a sentence.
        is_a_fact = len(pair) == 2 and isinstance(pair[0], str) and isinstance(pair[1], int)
        names += _documents(pair[0] if is_a_fact else item)
    return names


def is_a_passage(name: str) -> bool:
    """Whether a gold document's name looks like a passage of its text instead."""
    words = count_words(name)
    return words > _MOST_WORDS_OF_A_NAME or (
        words >= _FEWEST_WORDS_OF_A_SENTENCE and name.endswith((".", "。"))
    )


def _items(value: Any) -> list[Any] | None:
    """The items of a list, set or array, without NaN. Returns `None` for any other value."""
    if not isinstance(value, list | tuple | set) and not getattr(value, "ndim", 0):
        return None
    items = sorted(value, key=str) if isinstance(value, set) else list(value)
    if any(item is Ellipsis for item in items):
        raise UsageError("the list was cut short with '...' when it was saved. Save the table as JSONL.")
    return [item for item in items if not isinstance(item, float) or item == item]


def _unknown_shape(what: str, value: Mapping[Any, Any]) -> UsageError:
    return UsageError(
        f"cannot tell which part of {shorten(to_text(to_plain(value)))} is the {what}. "
        "Name it after a dot, as in --column ROLE=HEADER.FIELD."
    )
