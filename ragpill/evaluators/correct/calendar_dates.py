"""References that are one date."""

import re

from ragpill.common.plain import shorten
from ragpill.evaluators.built_in import quoted
from ragpill.evaluators.correct.findings import Match, asserted
from ragpill.reading import Reading
from ragpill.reading.dates import Date, dates_in

# The year is enough for a question about the past, unless it asks for a date, a day or a month.
_ASKS_ABOUT_HISTORY = re.compile(
    r"\A(?!.*\b(?:date|day|month|exactly)\b).*\b(?:when (?:did|was|were)|(?:what|which) year)\b",
    re.IGNORECASE,
)


def match_date(wanted: Date, shown: str, answer: Reading, question: Reading) -> Match:
    text = answer.shown.text
    dates = list(dates_in(text))

    def agrees(date: Date) -> bool:
        pairs = zip((wanted.year, wanted.month, wanted.day), (date.year, date.month, date.day), strict=True)
        return all(want is None or given is None or want == given for want, given in pairs)

    def has_all(date: Date) -> bool:
        has_year = date.year or not wanted.year or re.search(rf"(?<!\d){wanted.year}", text)
        return bool(has_year and (date.day or not wanted.day))

    agreeing = [date for date in dates if agrees(date)]
    if whole := [date for date in agreeing if has_all(date)]:
        is_sure = any(date.may_be_swapped == wanted.may_be_swapped for date in whole)
        return asserted(text, [(date.start, date.end) for date in whole], is_sure=is_sure)
    swapped = (d for d in dates if (d.may_be_swapped or wanted.may_be_swapped) and d.day and d.day <= 12)
    if places := [(d.start, d.end) for d in swapped if agrees(d._replace(month=d.day or 0, day=d.month))]:
        return asserted(text, places, is_sure=False)
    if without_year := [(date.start, date.end) for date in agreeing if date.day and wanted.day]:
        return asserted(text, without_year, is_sure=False, how=", without the year")
    others = [date for date in dates if date.year in (wanted.year, None) and not agrees(date)]
    years = [found.span() for found in re.finditer(rf"(?<!\d){wanted.year}(?!\d\d|[-–s])", text)]
    if years and not others and _ASKS_ABOUT_HISTORY.search(question.shown.text):
        return asserted(text, years, is_sure=False, how=f", the year of {quoted(shown)}")
    if not others and (agreeing or (wanted.year and re.search(rf"(?<!\d){wanted.year}", text))):
        return Match(False, False, f"the answer is less exact than {quoted(shown)}", True)
    seen = shorten("; ".join(text[date.start : date.end] for date in dates), 120)
    return Match(
        False, bool(dates), f"did not find {quoted(shown)}" + (f"; the answer has {seen}" if seen else "")
    )
