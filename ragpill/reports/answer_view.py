"""Prepares an answer for a page: parses its markdown into harmless nodes, and marks what checks found.

A node is a string, or a dict with a `tag` and `children`. `templates/answer.js` draws them.
"""

import json
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

import pyromark

from ragpill.base import BaseEvaluator
from ragpill.common.plain import shorten, to_text
from ragpill.errors import RagpillError
from ragpill.evaluators import (
    Contains,
    ContainsAll,
    ContainsAny,
    Number,
    RegexInOutputEvaluator,
    RegexInSourcesEvaluator,
    SourceRank,
)
from ragpill.evaluators.registry import CheckDescription, Registry
from ragpill.reading import Reading
from ragpill.reading.counting import as_stated
from ragpill.reading.phrase_search import find_phrase
from ragpill.reading.statements import stated_quantities
from ragpill.reading.views import Found
from ragpill.results.result import Result

Node = str | dict[str, Any]

_PARSER = pyromark.Markdown(options=pyromark.Options.ENABLE_TABLES)
_TAGS = {
    "Paragraph": "p",
    "Heading": "heading",
    "BlockQuote": "blockquote",
    "CodeBlock": "pre",
    "HtmlBlock": "p",
    "Item": "li",
    "Table": "table",
    "TableHead": "tr",
    "TableRow": "tr",
    "TableCell": "td",
    "Emphasis": "em",
    "Strong": "strong",
    "Link": "link",
    "Image": "image",
}
_MAX_DEPTH = 40
_LINE_BREAK = re.compile(r"<br ?/?>", re.IGNORECASE)
_MARKED = (
    *(Contains, ContainsAll, ContainsAny, Number),
    *(RegexInOutputEvaluator, RegexInSourcesEvaluator, SourceRank),
)
# All checks of an answer look at the same few texts, so each text is parsed only once.
_reading_of = lru_cache(maxsize=64)(Reading)


class Span(NamedTuple):
    """A part of the written text that a check found."""

    start: int
    end: int
    check: str  # The check's label, such as `Contains 30 days`.
    is_wanted: bool = True  # False if the check says that this must not be there.


def answer_nodes(text: str, marks: Sequence[Span] = ()) -> list[Node]:
    """Parses markdown into nodes, with these parts of the text marked.

    HTML stays plain text. A link or an image becomes a node with its `address`, which is never opened or
    loaded.
    """
    if _is_json(text):
        return [{"tag": "pre", "children": list(_pieces(text, 0, marks))}]
    positions = [at for at, character in enumerate(text) for _ in character.encode()] + [len(text)]
    open_nodes: list[dict[str, Any]] = [{"tag": "", "children": []}]
    for event, place in _PARSER.events_with_range(text):
        start, end = positions[place["start"]], positions[place["end"]]
        kind, content = (event, "") if isinstance(event, str) else next(iter(event.items()))
        parent = open_nodes[min(len(open_nodes) - 1, _MAX_DEPTH)]
        if kind == "Start":
            node = _opened(content, parent)
            # The stars in 2*3*4 are not emphasis.
            if node["tag"] == "em" and text[start - 1 : start].isdigit():
                node |= {"tag": "span", "children": [text[start]], "closing": text[start]}
            if len(open_nodes) <= _MAX_DEPTH:
                parent["children"].append(node)
            open_nodes.append(node)
        elif kind == "End":
            node = open_nodes.pop()
            node["children"] += node.pop("closing", "")
        else:
            parent["children"] += _leaves(kind, to_text(content), text, start, end, marks)
    nodes: list[Node] = open_nodes[0]["children"]
    return nodes


def _is_json(text: str) -> bool:
    try:
        return text.startswith(("{", "[")) and json.loads(text) is not None
    except (ValueError, RecursionError):
        return False


def _opened(content: Any, parent: dict[str, Any]) -> dict[str, Any]:
    name, details = (content, None) if isinstance(content, str) else next(iter(content.items()))
    node: dict[str, Any] = {"tag": _TAGS.get(name, "span"), "children": []}
    if name == "List":
        node |= {"tag": "ul"} if details is None else {"tag": "ol", "start": details}
    elif name in ("Link", "Image") and details:
        node["address"] = details["dest_url"]
    elif name == "TableHead":
        node["is_head"] = True
    elif name == "TableCell" and parent.get("is_head"):
        node["tag"] = "th"
    return node


def _leaves(kind: str, shown: str, text: str, start: int, end: int, marks: Sequence[Span]) -> list[Node]:
    if kind == "Rule":
        return [{"tag": "hr", "children": []}]
    if kind in ("SoftBreak", "HardBreak") or (kind == "InlineHtml" and _LINE_BREAK.fullmatch(shown)):
        return [{"tag": "br", "children": []}]
    at = text.find(shown, start, end)
    # An entity such as &amp; is shown differently from how it is written, so it is marked as a whole.
    pieces = list(_pieces(shown, at, marks)) if at >= 0 else [_marked(shown, start, end, marks)]
    return [{"tag": "code", "children": pieces}] if kind == "Code" else pieces


def _pieces(shown: str, at: int, marks: Sequence[Span]) -> Iterator[Node]:
    """Splits a text that starts at position `at` of the answer wherever a mark begins or ends."""
    inside = {edge - at for mark in marks for edge in mark[:2] if 0 < edge - at < len(shown)}
    for start, end in pairwise(sorted({0, len(shown), *inside})):
        yield _marked(shown[start:end], at + start, at + end, marks)


def _marked(shown: str, start: int, end: int, marks: Sequence[Span]) -> Node:
    over = [mark for mark in marks if mark.start < end and start < mark.end]
    if not over:
        return shown
    checks = list(dict.fromkeys(mark.check for mark in over))
    return {"tag": "mark", "children": [shown], "checks": checks, "is_wanted": all(m.is_wanted for m in over)}


def marks_of(result: Result) -> list[Span]:
    """The places in `result.answer` that a built-in check found. Empty if they are not known for sure."""
    check, answer = _built_in(result), result.reply.answer
    if check is None or not isinstance(answer, str) or not result.answer.endswith(answer):
        return []
    shift = len(result.answer) - len(answer)  # An answer that was cut off is shown with a note in front.
    return [_span(found, result, shift) for found in _found_in(_reading_of(answer), check, result) if found]


def source_marks_of(result: Result, source_text: str) -> list[Span]:
    """What a built-in check found in the text of one of the answer's sources."""
    check = _built_in(result)
    if isinstance(check, RegexInSourcesEvaluator) or (isinstance(check, SourceRank) and check.key is None):
        try:
            found = check.compiled.find_in(_reading_of(source_text))
        except RagpillError:  # The search timed out.
            return []
        return [_span(found, result, 0)] if found else []
    return []


def _span(found: Found, result: Result, shift: int) -> Span:
    start, end = found.place
    label = f"{result.check.test_type} {shorten(result.check.check, 60)}".strip()
    return Span(start + shift, end + shift, label, result.check.expected)


def _built_in(result: Result) -> BaseEvaluator | None:
    """Rebuilds a result's check, unless its version has changed and so it might now find something else."""
    if result.verdict.outcome not in ("passed", "failed") or result.reply.is_masked:
        return None
    check = _rebuilt(result.check.test_type, result.check.check)
    return check if check and check.get_evaluator_version() == result.check.version else None


@lru_cache(maxsize=1024)
def _rebuilt(test_type: str, check: str) -> BaseEvaluator | None:
    for kind in _MARKED:
        if kind.__name__ == test_type:
            try:
                return Registry({test_type: kind}).build(CheckDescription(test_type, check))
            except RagpillError:
                return None
    return None


def _found_in(reading: Reading, check: BaseEvaluator, result: Result) -> Iterator[Found | None]:
    if isinstance(check, Contains | ContainsAll | ContainsAny):
        phrases, _ = check.sought(result.case.reference)
        for phrase in filter(str.strip, phrases):
            yield find_phrase(
                phrase,
                reading,
                whole_words=check.whole_words,
                case_sensitive=check.case_sensitive,
                only_visible=result.check.expected,
            )
    elif isinstance(check, RegexInOutputEvaluator):
        try:
            yield check.compiled.find_in(reading)
        except RagpillError:  # The search timed out.
            return
    elif isinstance(check, Number) and not check.conclusion:
        found = _named_quantity(reading.standing, check, result.verdict.reason)
        if not found and reading.restored:
            found = _named_quantity(reading.restored, check, result.verdict.reason)
        yield found


def _named_quantity(reading: Reading, check: Number, reason: str) -> Found | None:
    """The quantity that the verdict's reason names, if the answer has just one that is written that way."""
    text, named = reading.shown.text, []
    for quantity in stated_quantities(reading, check.decimal):
        if f"{reason}, ".startswith(f"found {as_stated(quantity, text)}, "):
            named.append(Found(reading.shown, quantity.start, quantity.end))
    return named[0] if len(named) == 1 else None
