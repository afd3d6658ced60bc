"""Whether a phrase, a number or a pattern stands in some texts."""

import math
import re
from collections.abc import Sequence
from decimal import Decimal
from enum import IntEnum
from itertools import permutations

from ragpill.evaluators.correct import MOST_WORDS
from ragpill.evaluators.correct.rules import Rules
from ragpill.evaluators.correct.yes_or_no import yes_or_no
from ragpill.evaluators.number import of_its_kind
from ragpill.evaluators.number_target import Target
from ragpill.evaluators.pattern import Pattern
from ragpill.reading import Reading
from ragpill.reading.declining import declining_in
from ragpill.reading.phrase_search import find_phrase
from ragpill.reading.quantities import Quantity
from ragpill.reading.statements import stated_quantities
from ragpill.reading.units import measure_the_same
from ragpill.reading.words import count_words


class Presence(IntEnum):
    """How far the sources have what was wanted. Of several alternatives, the highest counts."""

    MISSING = 0
    NOT_CONTENT = 1  # a refusal or a format is wanted, so sources make no difference
    DOUBTFUL = 2  # a part of it is there, or something much like it
    NOT_SOUGHT = 3  # no source would state it, as with a yes or a computed number
    FOUND = 4


# If this text has a check's phrase, the check wants the app to decline or to be polite.
_REFUSALS_AND_COURTESIES = Reading(
    "Sorry, I could not find that. I couldn't find it. I do not know. I don't know. I cannot help. "
    "I can't help. I am unable to answer. I have no information. I apologize. Hello. Please. Thank you."
)
_ASKS_TO_COMPUTE = re.compile(
    r"\b(?:calculat|comput(?:e|ing)\b|total\b|sum\b|ratio\b|averag|differen(?:ce)|margin\b|growth|combined|"
    r"altogether|percent(?:age)? (?:change|increase|decrease)|how (?:much|many) (?:more|less|fewer|longer))"
)
# With more numbers than these, some pair gives nearly any result by chance.
_MOST_OPERANDS = 8
# The factors between usual units, such as from miles to kilometres and from months to days.
_FACTORS_BETWEEN_UNITS = (1.61, 2.2, 2.54, 3.28, 4.35, 7, 10, 12, 24, 30, 52, 60, 100, 365, 1000, 10**6)
_ANCHOR_OR_EXCLUSION = re.compile(r"(?<![\[\\])\^|(?<!\\)\$|\\[AZz]|\(\?<?!")
_PATTERN_SYNTAX = re.compile(r"\\.|\[[^\]]*\]|\{[^}]*\}|\(\?\w+")
_A_NAME = re.compile(r"\s*(?:\S+://\S+|[^\n.]{1,100}\.(?:pdf|md|txt|docx?|html?))?\s*")


def is_only_a_name(text: str) -> bool:
    """Some apps give their sources' names, and not their text."""
    return bool(_A_NAME.fullmatch(text))


def of_phrase(phrase: str, question: str, texts: Sequence[Reading], *, is_literal: bool) -> Presence:
    """Looks for a phrase. Unless it `is_literal`, other forms of it count, as they do for `Correct`."""
    if yes_or_no(phrase, alone=True) is not None:
        return Presence.NOT_SOUGHT
    wanted = Reading(phrase)
    if find_phrase(phrase, _REFUSALS_AND_COURTESIES) or declining_in(wanted.folded.text):
        return Presence.NOT_CONTENT
    if any(find_phrase(phrase, text) for text in texts):
        return Presence.FOUND
    if count_words(phrase) > MOST_WORDS or yes_or_no(phrase) is not None:
        return Presence.NOT_SOUGHT
    # The question's words may be left out of an answer, but a literal phrase needs all of its own.
    matches = [Rules(text, "" if is_literal else question).match([phrase]) for text in texts]
    if is_literal and any(match.holds and match.is_sure for match in matches):
        return Presence.DOUBTFUL
    if not is_literal and any(match.holds for match in matches):
        return Presence.FOUND
    numbers = list(stated_quantities(wanted))
    if len(numbers) == 1 and count_words(phrase) <= 2 + (not is_literal):
        return _of_an_absent_number(numbers[0], question, texts)
    is_close = not is_literal and any(match.is_close for match in matches)
    return Presence.DOUBTFUL if is_close else Presence.MISSING


def of_number(target: Target, decimal: str | None, question: str, texts: Sequence[Reading]) -> Presence:
    if not target.exactly:
        return Presence.NOT_SOUGHT  # some number of a source is nearly always within bounds
    for text in texts:
        if any(map(target.holds_for, of_its_kind(target, stated_quantities(text, decimal), text))):
            return Presence.FOUND
    return _of_an_absent_number(target.exactly, question, texts)


def _of_an_absent_number(wanted: Quantity, question: str, texts: Sequence[Reading]) -> Presence:
    given = [quantity for text in texts for quantity in stated_quantities(text)]
    asked = Reading(question)
    operands = {abs(quantity.value) for quantity in (*given, *stated_quantities(asked))}
    if given and (_ASKS_TO_COMPUTE.search(asked.folded.text) or _follows_from(wanted, operands)):
        return Presence.NOT_SOUGHT
    return (
        Presence.DOUBTFUL
        if any(_may_be_the_same_amount(wanted, quantity) for quantity in given)
        else Presence.MISSING
    )


def _may_be_the_same_amount(wanted: Quantity, given: Quantity) -> bool:
    """The amount may be given in another unit or less exactly.

    A table may give its scale or sign elsewhere.
    """
    if not (wanted.value and given.value):
        return wanted.value == given.value
    small, large = sorted([abs(wanted.value), abs(given.value)])
    if given.units != wanted.units and measure_the_same(given.units, wanted.units):
        return any(math.isclose(large / small, factor, rel_tol=0.04) for factor in _FACTORS_BETWEEN_UNITS)
    return large / small in (1, 10**3, 10**6, 10**9) or _rounds_to(wanted.value, given)


def _rounds_to(exact: Decimal, written: Quantity) -> bool:
    return abs(exact - written.value) <= written.last_place / 2


def _follows_from(wanted: Quantity, operands: set[Decimal]) -> bool:
    pairs = permutations(operands - {Decimal(0), wanted.value}, 2) if len(operands) <= _MOST_OPERANDS else ()
    return any(
        wanted.value in (a + b, a - b, a * b, a / b) or (wanted.value % 1 and _rounds_to(a / b, wanted))
        for a, b in pairs
    )


def of_pattern(pattern: Pattern, texts: Sequence[Reading]) -> Presence:
    has_words = re.search(r"\w", _PATTERN_SYNTAX.sub("", pattern.text))
    if (
        not has_words
        or _ANCHOR_OR_EXCLUSION.search(pattern.text)
        or pattern.find_in(_REFUSALS_AND_COURTESIES)
    ):
        return Presence.NOT_CONTENT
    return Presence.FOUND if any(pattern.find_in(text) for text in texts) else Presence.MISSING
