"""Numbered citations: `[1]`, `[1, 2]`, `[Source 3]`, `【4†source】`, `(Source 5)`."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ragpill.reading.lazy import lazy_re
from ragpill.reading.scanning import matches_at

# How answers label a source, in the languages of `languages.py`.
SOURCE_WORDS = (
    r"sources?|quellen?|fuentes?|fontes?|fonti|bron(?:nen)?|källa|kilde|lähde|źródło|zdroj|sursa|forrás|kaynak"
    r"|sumber|nguồn|источники?|джерело|πηγή|المصدر|مصدر|منبع|מקור|स्रोत|출처|来源|來源|出处|出處|出典|资料|ที่มา"
)
_LABEL = (
    rf"(?:{SOURCE_WORDS}|do[ck](?:ument[eos]?|s)?|ref(?:erences?|s)?|cit(?:e|ation)|context|passage|chunk|文档|文献)"
    r"[.:_-]? ?#?"
)
_NUMBERS = (
    rf"\d{{1,9}}(?:\s{{0,2}}(?:[-–,;、&]|,? ?(?:and|und|et|y|e)\b)\s{{0,2}}(?:{_LABEL})?\d{{1,9}}){{0,50}}"
)
_PLACE = r"(?::\d{1,4})?(?:†[^\]】\n]{0,100})?(?:[,;:] ?(?:pp?\.|pages?|s\.|§|sec)[^\]】)\n]{0,20})?"
CITATION = lazy_re(
    rf"[\[【〔]\^? ?(?:{_LABEL}|S|#)?(?P<numbers>{_NUMBERS}){_PLACE} ?\^?[\]】〕]"
    rf"|\({_LABEL}(?P<labelled>{_NUMBERS}){_PLACE}\)",
    re.IGNORECASE,
)
_OPENING_BRACKET = lazy_re(r"[\[(【〔]")
_RANGE = lazy_re(r"(\d+)(?:\s*[-–]\s*(\d+))?")
_ENDS_IN_A_NAME = lazy_re(r"[A-Za-z_][\w.]*\Z")


class Citation(NamedTuple):
    start: int
    end: int
    ranges: list[tuple[int, int]]  # the first and last source of each


def citations_in(text: str) -> Iterator[Citation]:
    for match in matches_at(_OPENING_BRACKET, CITATION, text):
        ranges = [(int(a), int(b or a)) for a, b in _RANGE.findall(match["numbers"] or match["labelled"])]
        if not (match[0][0] == "[" and match[0][1].isdigit() and _is_something_else(match, ranges)):
            yield Citation(match.start(), match.end(), ranges)


def _is_something_else(match: re.Match[str], ranges: list[tuple[int, int]]) -> bool:
    """Whether the brackets hold a year, an interval or an index in code, and so no citation."""
    first = ranges[0][0]
    if 1500 <= first <= 2200 or (first == 0 and ranges != [(0, 0)]):
        return True
    name = _ENDS_IN_A_NAME.search(match.string[max(0, match.start() - 30) : match.start()])
    return bool(
        name and not name[0].endswith(".") and (first == 0 or re.search(r"_|[a-z]\.[a-z]{2}", name[0]))
    )
