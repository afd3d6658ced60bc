"""A spreadsheet program rewrites the numbers, dates and times of any CSV file that it opens and saves."""

import re
from decimal import Decimal

_MONTH = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_READ_AS_A_VALUE = re.compile(
    rf"(?=.*\d)(?:[\d\s.,:/%$€£¥+()eT-]|[ap]m|(?:{_MONTH})[a-z]{{0,6}}+)++", re.IGNORECASE
)
_WORD = re.compile(r"[^\W\d]{4}")  # longer than a month or a currency as a spreadsheet writes it
_SHORT_NUMBER = re.compile(r"-?(?=.{1,11}$)\d+(?:\.\d+)?")
_EXACT_DIGITS = 15


def may_be_reformatted(written: str, now: str) -> bool:
    """True for `1,000` that became `1000`, and false for `30` that became `14`."""
    if len(written) > 40 or not _READ_AS_A_VALUE.fullmatch(written):
        return False
    if _WORD.search(now) or not re.search(r"\d", now):
        return False
    before, after = (re.sub(r"\D", "", text) for text in (written, now))
    if _SHORT_NUMBER.fullmatch(written) and _SHORT_NUMBER.fullmatch(now):
        # Where the point parts thousands, `1.000` comes back as `1000`.
        return Decimal(written) == Decimal(now) or (
            before == after and re.search(r"\.\d{3}$", written) is not None
        )
    has_the_same_form = re.sub(r"\d+", "0", written) == re.sub(r"\d+", "0", now)
    numbers = [[part.strip("0") for part in re.findall(r"\d+", text)] for text in (written, now)]
    is_another_value = numbers[0] != numbers[1] and len(before) == len(after) <= _EXACT_DIGITS
    return not (has_the_same_form and is_another_value)
