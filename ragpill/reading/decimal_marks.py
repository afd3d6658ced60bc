"""Settles whether 1.500 is fifteen hundred, where a text is too short to show its language."""

import re
from dataclasses import replace

from ragpill.reading import Reading
from ragpill.reading.language_signs import language_of_question, shows_its_language
from ragpill.reading.languages import lexicon_of
from ragpill.reading.lazy import lazy_re

# The pattern starts with the mark, since `re` finds that much faster than a digit.
_MAY_BE_EITHER = lazy_re(r"[.,](?<=\d.)\d{3}(?![.,]?\d)")
_ROUND_WITH_A_FULL_STOP = lazy_re(r"(?<![\d.,])[1-9]\d{0,2}\.\d\d0(?![.,]?\d)")
# Of the languages that use the Latin script, only English has a decimal point. It does borrow words with é.
_FOREIGN_LETTER = lazy_re("[ß-èê-îð-öø-ž]")
_LONGEST_WITHOUT_A_LANGUAGE = 60


def in_language_of(question: str, answer: Reading) -> Reading:
    """The answer with the question's decimal mark and number words, unless it shows a language of its own."""
    text = answer.shown.text
    if len(text) > _LONGEST_WITHOUT_A_LANGUAGE and not _MAY_BE_EITHER.search(text):
        return answer
    language = language_of_question(question)
    if shows_its_language(answer, language):
        return answer
    own = answer.lexicon
    if language in (None, "en"):
        decimal = "," if _FOREIGN_LETTER.search(text) and not language else "."
        return answer if decimal == (own.decimal or ".") else with_decimal_mark(answer, decimal)
    asked = lexicon_of(language)
    settled = Reading(answer.written.text)
    settled.lexicon = replace(
        own,
        decimal=asked.decimal,
        numbers=own.numbers | asked.numbers,
        number_starts=own.number_starts | asked.number_starts,
    )
    return settled


def with_decimal_mark(reading: Reading, decimal: str | None) -> Reading:
    other = Reading(reading.written.text)
    other.lexicon = replace(reading.lexicon, decimal=decimal)
    return other


def other_reading(question: str, answer: Reading) -> Reading | None:
    """The answer with the other decimal mark, if it has a number such as 1.500 and no clear language."""
    if not _MAY_BE_EITHER.search(answer.shown.text):
        return None
    if shows_its_language(answer, language_of_question(question)):
        return None
    return with_decimal_mark(answer, "." if answer.lexicon.decimal == "," else ",")


def how_it_was_read(answer: Reading, other: Reading) -> str:
    """The end of a reason, which names the first number that the two readings differ on."""
    for own, theirs in zip(answer.numbers_in_digits, other.numbers_in_digits, strict=False):
        if own.value != theirs.value:
            value = f"{own.value.normalize():f}"
            return f", reading {own.digits} as {value} since the answer's language is not clear"
    return ""


def decimal_mark_of_cell(cell: str, question: str) -> str | None:
    """A comma, if the cell has a number such as 1.500 and the question's language groups digits that way.

    A spreadsheet stores decimals such as 3.142 with a full stop in any language, but never with a closing 0.
    """
    if not _ROUND_WITH_A_FULL_STOP.search(cell):
        return None
    language = language_of_question(question)
    is_grouped = language and lexicon_of(language).decimal == ","
    return "," if is_grouped and not shows_its_language(Reading(cell), language) else None


def shares_an_unclear_number(cell: str, answer: str) -> bool:
    """Whether the answer writes a number such as 1.125 exactly as the cell does."""
    if not _MAY_BE_EITHER.search(cell):
        return False
    numbers = re.findall(r"\d+(?:[.,]\d+)+", cell)
    return any(re.search(rf"(?<![\d.,]){re.escape(number)}(?![.,]?\d)", answer) for number in numbers)
