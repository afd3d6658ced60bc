"""The dates that a text states, in their usual forms."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ragpill.reading.languages import words_in
from ragpill.reading.lazy import lazy_re
from ragpill.reading.scanning import matches_at
from ragpill.reading.terms import ORDINALS

_NAMES = (
    "jan(?:uary)? feb(?:ruary)? mar(?:ch)? apr(?:il)? may june? july? aug(?:ust)? sep(?:t|tember)? "
    "oct(?:ober)? nov(?:ember)? dec(?:ember)?"
)
_MONTH = rf"(?:{_NAMES.replace(' ', '|')})"
_DAY = r"(?:3[01]|[12]\d|0?[1-9])(?!\d)"
_SPELLED_DAY = lazy_re(
    rf"\b(?:(twenty|thirty)[- ])?({'|'.join(ORDINALS)})(?= (?:of )?{_MONTH}\b)", re.IGNORECASE
)
_ORDINAL = r"(?:st|nd|rd|th|\.)?"
# A year may have one more digit after it. That is a footnote's mark, in text that was copied from a page.
_DATE = lazy_re(
    rf"(?:(?<![\d.,])(?P<day_before>{_DAY}){_ORDINAL}[ -]?(?:of |day of )?|\b"
    rf"|(?-i:(?<=[a-z])(?=[A-Z])))(?P<month>{_MONTH})(?![a-z])\.?"
    rf"(?(day_before)|(?: ?(?:the )?(?P<day_after>{_DAY}){_ORDINAL})?)(?: ?,? ?(?:of |in "
    rf"|-)?(?P<year>[12]\d{{3}}|(?<=[ ,])[1-9]\d\d(?!\d)))?"
    r"|(?<![\d./-])(?:(?P<iso>\d{4})[-/](?P<iso_month>\d\d?)[-/](?P<iso_day>\d\d?)"
    r"|(?P<first>\d\d?)(?P<mark>[./-])(?P<second>\d\d?)(?P=mark)(?P<last>\d{4}))(?!\d)",
    re.IGNORECASE,
)
_MONTHS = [name[:3] for name in _NAMES.split()]
_START_OF_A_DATE = lazy_re(rf"[0-9ADFJMNOSadfjmnos](?:(?<=\d)|(?=..(?i:(?<={'|'.join(_MONTHS)}))))")


class Date(NamedTuple):
    start: int
    end: int
    year: int | None
    month: int
    day: int | None
    may_be_swapped: bool = False  # true for 03/04/2020, whose day could be its month


def _in_digits(day: re.Match[str]) -> str:
    """A day such as "twenty-first" in digits. It is padded to the same length, so that no position moves."""
    tens = {"twenty": 20, "thirty": 30}.get((day[1] or "").lower(), 0)
    return str(tens + ORDINALS[day[2].lower()]).rjust(len(day[0]))


def dates_in(text: str) -> Iterator[Date]:
    if not ORDINALS.keys().isdisjoint(map(str.lower, words_in(text))):
        text = _SPELLED_DAY.sub(_in_digits, text)
    for match in matches_at(_START_OF_A_DATE, _DATE, text):
        if match["month"]:
            day, year = match["day_before"] or match["day_after"], match["year"]
            if day or year or match["month"][0].isupper():  # "may" and "march" are verbs too
                month = _MONTHS.index(match["month"][:3].lower()) + 1
                yield Date(*match.span(), int(year) if year else None, month, int(day) if day else None)
        elif match["iso"]:
            yield Date(*match.span(), int(match["iso"]), int(match["iso_month"]), int(match["iso_day"]))
        else:
            first, second = int(match["first"]), int(match["second"])
            day_first = first > 12 or (match["mark"] == "." and second <= 12)
            is_open = not day_first and second <= 12 and first != second
            month, its_day = (second, first) if day_first else (first, second)
            yield Date(*match.span(), int(match["last"]), month, its_day, is_open)
