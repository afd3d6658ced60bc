"""Renders markdown and HTML as plain text, and notes where its quotes, code and headings are."""

import html
import re
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from typing import Any

import pyromark

from ragpill.reading.lazy import lazy_re
from ragpill.reading.views import Edit, Span, View

_PARSER = pyromark.Markdown(options=pyromark.Options.ENABLE_TABLES)
_INLINE_MARK = lazy_re(r"[*_`\[<>&\\|#~]")
_LINE_MARK = lazy_re(r"\n(?: {4}|\t| *(?:[-+=]|\d{1,9}[.)] ))")
_TAG = lazy_re(r"<!--.{0,2000}?-->|</?(\w+)[^<>]{0,2000}>|&#?\w{1,32};", re.DOTALL)
_TAGS_WITHIN_A_LINE = {
    "a",
    "b",
    "i",
    "u",
    "s",
    "em",
    "strong",
    "span",
    "code",
    "mark",
    "sub",
    "small",
    "font",
    "wbr",
}
# Text such as <not sure> or a<b and c>d only looks like a tag.
_ONLY_WORDS = lazy_re(r"<\w+\s+\w[^=]*>")
_NUMBERED_LINK = lazy_re(r"\[(?:\^|[A-Za-z]{3,8} ?)?\d{1,3}\]")
# CommonMark does not read ** as emphasis next to some punctuation, as in `**「重要」**です`.
_STRAY_MARKS = lazy_re(r"(?<![\s*])\*\*(?![*\d])|(?<![*\d])\*\*(?![\s*])")
# Markup counts as hidden words if it has a letter, or a number too long to be a list item's.
_SAYS_SOMETHING = lazy_re(r"[^\W\d_]|\d{3}")
_STARTS_A_CHARACTER = bytes(not 0x80 <= byte < 0xC0 for byte in range(256))  # in UTF-8
_FIELD_FOR_BLOCK = {"BlockQuote": "quotes", "CodeBlock": "code", "Heading": "headings"}
_BLOCKS = ("Paragraph", "Heading", "BlockQuote", "CodeBlock", "HtmlBlock", "List", "Table")


@dataclass
class Rendered:
    """A text without its markup. The spans are positions in `source`, which still has the markup."""

    view: View
    source: View
    quotes: list[Span] = field(default_factory=list)  # a quote inside another is not listed
    code: list[Span] = field(default_factory=list)
    headings: list[Span] = field(default_factory=list)
    hidden: list[Span] = field(default_factory=list)  # words that are not shown, such as a link's address

    @cached_property
    def hidden_view(self) -> View:
        """A view of only the words that are not shown, with a bar between them."""
        edges = [0, *(at for span in self.hidden for at in span), len(self.source.text)]
        return self.source.edited(
            [(start, end, " | ") for start, end in zip(edges[::2], edges[1::2], strict=True)]
        )


def render(source: View) -> Rendered:
    return _Renderer(source).rendered() if may_hold_markup(source.text) else Rendered(source, source)


def may_hold_markup(text: str) -> bool:
    return bool(_INLINE_MARK.search(text) or _LINE_MARK.search(f"\n{text}"))


class _Renderer:
    """Keeps the parser's pieces of text, and replaces the markup between them."""

    def __init__(self, source: View) -> None:
        self._text, self._result = source.text, Rendered(source, source)
        self._edits: list[Edit] = []
        # `_done` is where the last piece of text ended, and `_gap` is the space to put before the next.
        self._done, self._gap = 0, ""
        self._positions = None if source.text.isascii() else _character_positions(source.text)

    def rendered(self) -> Rendered:
        for event, place in _PARSER.events_with_range(self._text):
            start, end = place["start"], place["end"]
            if self._positions:
                start, end = self._positions[start], self._positions[end]
            if isinstance(event, str):
                self._break("\n")
            else:
                [(kind, content)] = event.items()
                self._handle_event(kind, content, start, end)
        self._gap = ""
        self._show(len(self._text), len(self._text), "")
        view = self._result.source.edited(self._edits)
        self._result.view = view.replaced(_STRAY_MARKS, lambda _: "") if "**" in view.text else view
        return self._result

    def _handle_event(self, kind: str, content: Any, start: int, end: int) -> None:
        if kind == "Text":
            self._show(start, end, content)
        elif kind == "Code":
            self._result.code.append((start, end))
            ticks = len(self._text[start:end]) - len(self._text[start:end].lstrip("`"))
            self._show(start + ticks, end - ticks, content)
        elif kind in ("Html", "InlineHtml"):
            self._show_html(start, end)
        elif kind in ("Start", "End"):
            name = content if isinstance(content, str) else next(iter(content))
            self._enter_or_leave(name, content, kind == "Start", start, end)

    def _enter_or_leave(self, name: str, content: Any, is_start: bool, start: int, end: int) -> None:
        if name in _BLOCKS:
            self._break("\n\n")
        elif name in ("Item", "TableRow", "TableHead"):
            self._break("\n")
        elif name == "TableCell":
            self._gap = self._gap or " | "
        elif name == "Emphasis" and self._text[start - 1 : start].isdigit():  # the stars of 2*3*4 multiply
            at = start if is_start else end - 1
            self._show(at, at + 1, self._text[at])
        elif name == "Link" and is_start and (label := _NUMBERED_LINK.match(self._text, start)):
            self._show(*label.span(), label[0])  # a citation keeps its brackets
        if name == "BlockQuote" and is_start and self._text[start + 1 : start + 2].isdigit():
            self._show(start, start + 1, ">")  # >5 means "more than 5"
        if is_start and name in _FIELD_FOR_BLOCK:
            spans = getattr(self._result, _FIELD_FOR_BLOCK[name])
            if not spans or spans[-1][1] <= start:
                spans.append((start, end))
        if is_start and name == "List" and content["List"] is not None:
            self._keep_a_lone_number(start, end)

    def _keep_a_lone_number(self, start: int, end: int) -> None:
        """An answer such as `1994.` parses as an empty list. Its number is the answer, so it is shown."""
        marker = re.compile(r"\d+[.)] ?").search(self._text, start, end)
        is_lone = not re.compile(r"^[ >\t]*\d+[.)](?: |$)", re.MULTILINE).search(self._text, start + 2, end)
        if marker and is_lone and (end >= len(self._text.rstrip()) or len(marker[0]) > 4) and not self._done:
            self._show(*marker.span(), marker[0])

    def _break(self, gap: str) -> None:
        if not self._gap.startswith(gap):
            self._gap = gap

    def _show_html(self, start: int, end: int) -> None:
        for tag in _TAG.finditer(self._text, start, end):
            self._show(start, tag.start(), self._text[start : tag.start()])
            name, start = (tag[1] or "").lower(), tag.end()
            if tag[0].startswith("&"):
                self._show(*tag.span(), html.unescape(tag[0]))
            elif name and _ONLY_WORDS.fullmatch(tag[0]):
                self._show(*tag.span(), tag[0])
            elif name == "sup":  # a power after a digit, or else a footnote
                self._gap += "" if tag[0][1] == "/" else "^" if self._text[tag.start() - 1].isdigit() else " "
            elif name and name not in _TAGS_WITHIN_A_LINE:
                self._break("\n")
        self._show(start, end, self._text[start:end])

    def _show(self, start: int, end: int, text: str) -> None:
        if start < self._done or (start == end and end < len(self._text)):
            return
        between, gap = self._text[self._done : start], self._gap if self._done else ""
        if between != gap:
            self._edits.append((self._done, start, gap))
            if len(between) > 2 and _SAYS_SOMETHING.search(between):
                self._result.hidden.append((self._done, start))
        if text != self._text[start:end]:
            self._edits.append((start, end, text))
        self._done, self._gap = end, ""


def _character_positions(text: str) -> list[int]:
    """The parser counts bytes of UTF-8. This gives the position in the text for each such offset."""
    return list(accumulate(text.encode().translate(_STARTS_A_CHARACTER), initial=0))
