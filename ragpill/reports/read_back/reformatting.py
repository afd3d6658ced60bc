"""Recognises the changes that a spreadsheet program makes to numbers, dates and times when it saves a CSV."""

import re
from decimal import Decimal

_MONTH = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_READ_AS_A_VALUE = re.compile(
    rf"(?=.*\d)(?:[\d\s.,:/%$€£¥+()eT-]|[ap]m|(?:{_MONTH})[a-z]{{0,6}}+)++", re.IGNORECASE
)
_WORD = re.compile(r"[^\W\d]{4}")  # A spreadsheet writes months and currencies with at most three letters.
_SHORT_NUMBER = re.compile(r"-?(?=.{1,11}$)\d+(?:\.\d+)?")
_EXACT_DIGITS = 15


def may_be_reformatted(written: str, now: str) -> bool:
    """Whether a spreadsheet may have made this change: true for `1,000` to `1000`, not for `30` to `14`."""
    if len(written) > 40 or not _READ_AS_A_VALUE.fullmatch(written):
        return False
    if _WORD.search(now) or not re.search(r"\d", now):
        return False
    before, after = (re.sub(r"\D", "", text) for text in (written, now))
    if _SHORT_NUMBER.fullmatch(written) and _SHORT_NUMBER.fullmatch(now):
        # In locales where the point separates thousands, `1.000` comes back as `1000`.
        return Decimal(written) == Decimal(now) or (
            before == after and re.search(r"\.\d{3}$", written) is not None
        )
    has_the_same_form = re.sub(r"\d+", "0", written) == re.sub(r"\d+", "0", now)
    numbers = [[part.strip("0") for part in re.findall(r"\d+", text)] for text in (written, now)]
    is_another_value = numbers[0] != numbers[1] and len(before) == len(after) <= _EXACT_DIGITS
    return not (has_the_same_form and is_another_value)
