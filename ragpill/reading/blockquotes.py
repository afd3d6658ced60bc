"""Finds the blockquotes of an answer, and whom each is credited to."""

import re
from typing import NamedTuple

from ragpill.reading import Reading
from ragpill.reading.citations import CITATION, SOURCE_WORDS
from ragpill.reading.lazy import lazy_re

_LABEL = rf"(?:{SOURCE_WORDS}|file) ?:"
_OPENING = " \t([—–-"
_CREDIT_ON_ITS_LINE = lazy_re(rf"[\s(\[—–-]*{_LABEL}(.+)", re.IGNORECASE)
# In lower case, "source:" may be a part of the quote, so it is a credit only after a bracket or a dash.
_CREDIT_AFTER_TEXT = lazy_re(
    rf"(?:(?<![^\W_])(?=[^\Wa-z])|(?<=[(\[—–。-])|(?<=[—–.\"”-] ))(?i:{_LABEL})(.{{1,200}})$"
)
_DASH = lazy_re("—|–|―|--")
_SIGNED = lazy_re(rf"(?:^|(?<=[.!?\"”»。]) ?)(?:{_DASH.pattern})+ ?(\S.{{0,80}})$")
_IN_BRACKETS = lazy_re(r"[(\[]([^\s()\[\]]{1,80}\.[a-z]{2,4}(?:,[^()]{0,20})?)[)\]]\.?$")
_ALERT = lazy_re(r"\[![A-Z]+\]")


class Quote(NamedTuple):
    text: str
    credit: str | None = None
    # The words after a closing dash, and the line before the quote. Neither has to name a source.
    signature: str = ""
    lead_in: str = ""
    # The text with any credit on its last line, since what looks like a credit may have been quoted too.
    whole: str = ""


def blockquotes(reading: Reading) -> list[Quote]:
    rendered, shown = reading.rendered, reading.shown
    spans = [span for span in rendered.quotes if not rendered.source.text.startswith(">>>", span[0])]
    spans = [shown.span_from(rendered.source, *span) for span in spans]
    edges = [0, *(at for span in spans for at in span), len(shown.text)]
    between = [shown.text[start:end].strip() for start, end in zip(edges[::2], edges[1::2], strict=True)]
    quotes: list[Quote] = []
    for (start, end), before, after in zip(spans, between, between[1:], strict=False):
        lead_in = before.rpartition("\n")[2]
        quotes += _quotes_in(
            reading, start, end, lead_in if lead_in.endswith(":") else "", after.partition("\n")[0]
        )
    return quotes


def _quotes_in(reading: Reading, start: int, end: int, lead_in: str, next_line: str) -> list[Quote]:
    """The quotes in one block. A credit ends a quote, so a block may hold several."""
    quotes: list[Quote] = []
    lines: list[str] = []

    def close(credit: str | None = None, last: str | None = None, signature: str = "") -> None:
        whole = "\n".join(lines).strip()
        text = whole if last is None else "\n".join([*lines[:-1], last]).strip()
        text, cited = _without_closing_citations(text)
        if any(character.isalnum() for character in text):
            credit = _with_link(credit.strip(), reading) if credit else cited
            quotes.append(Quote(text, credit, signature, lead_in, whole))
        lines.clear()

    for line in map(str.strip, reading.shown.text[start:end].split("\n")):
        if credit := _CREDIT_ON_ITS_LINE.match(line):
            close(credit[1])
        elif not _ALERT.fullmatch(line):
            lines.append(line)
            if credit := (":" in line and _CREDIT_AFTER_TEXT.search(line)) or _IN_BRACKETS.search(line):
                close(credit[1], line[: credit.start()].rstrip(_OPENING))
            elif (
                _DASH.search(line)
                and (signed := _SIGNED.search(line))
                and len(signed[1].split()) <= 8
                and (signed.start() or lines[1:])
            ):
                close(None, line[: signed.start()], signed[1])
    if credit := _CREDIT_ON_ITS_LINE.match(next_line):
        close(credit[1])
    elif next_line and not _without_closing_citations(next_line)[0]:
        close(next_line)
    else:
        close(signature=signed[1] if (signed := _SIGNED.match(next_line)) else "")
    return quotes


def _without_closing_citations(text: str) -> tuple[str, str | None]:
    end = len(text.rstrip(".。 "))
    cut = end
    for citation in reversed(list(CITATION.finditer(text, max(0, end - 200), end))):
        if not text[citation.end() : cut].strip(" ,"):
            cut = citation.start()
    return (text[:cut], text[cut:end]) if cut < end else (text, None)


def _with_link(credit: str, reading: Reading) -> str:
    """The credit with its link, if it was one, since the address may be what names the source."""
    label = re.escape(credit.partition(",")[0].rstrip(")."))
    link = re.search(rf"\[{label}\]\([^)\s]+\)", reading.written.text) if reading.rendered.hidden else None
    return link[0] if link else credit
