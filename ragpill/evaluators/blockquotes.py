"""Finds the markdown blockquotes of an answer, and whom each is credited to."""

import re
from typing import NamedTuple

from ragpill.evaluators.citations import CITATION
from ragpill.evaluators.text import without_code_fences

_QUOTED_LINE = re.compile(r"[ \t]*(?:(?:[-*+]|\d{1,3}[.)])[ \t]+)?(?:>[ \t]?)+(.*)")
_LABEL = r"(?:source|file)[*_]{0,2} ?:[*_]{0,2}"
_OPENING = " \t([*_—–-"
_CREDIT_ON_ITS_LINE = re.compile(rf"[\s(\[*_—–-]*{_LABEL}(.+)", re.IGNORECASE)
# In lower case the word may be part of a sentence, unless a bracket or a dash sets it apart.
_CREDIT_AFTER_TEXT = re.compile(
    rf"(.*)(?:(?<![^\W_])(?=[SF])|(?<=[(\[—–-])|(?<=[—–.\"”-] ))(?i:{_LABEL})(.+)"
)
_CLOSING_CITATIONS = re.compile(rf"((?:{CITATION.pattern} ?){{1,20}})\.?$")
_ALERT = re.compile(r"\[![A-Z]+\]")


class Quote(NamedTuple):
    text: str
    credit: str | None
    # With what was taken for a credit on the same line, which may be part of the quoted text itself.
    whole: str


def blockquotes(answer: str) -> list[Quote]:
    quotes: list[Quote] = []
    lines: list[str] = []

    def close(credit: str | None = None, last: str | None = None) -> None:
        whole = "\n".join(lines).strip()
        text = whole if last is None else "\n".join([*lines[:-1], last]).strip()
        if cited := _CLOSING_CITATIONS.search(text):
            text, credit = text[: cited.start()], credit or cited[1]
        if any(character.isalnum() for character in text):
            quotes.append(Quote(text, credit and credit.strip(), whole))
        lines.clear()

    after_gap = False
    for line in without_code_fences(answer).splitlines():
        inside = _QUOTED_LINE.match(line)
        content = inside[1].strip() if inside else line.strip()
        if inside and after_gap:
            close()
        after_gap = not inside and not content
        if credit := _CREDIT_ON_ITS_LINE.match(content):
            close(credit[1])
        elif inside and not _ALERT.fullmatch(content):
            lines.append(content)
            if credit := _CREDIT_AFTER_TEXT.match(content):
                close(credit[2], credit[1].rstrip(_OPENING))
        elif content and not inside:
            close()
    close()
    return quotes
