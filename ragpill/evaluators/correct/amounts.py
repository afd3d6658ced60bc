"""References that are one quantity."""

import re
from dataclasses import replace
from decimal import Decimal
from itertools import pairwise

from ragpill.common.plain import shorten
from ragpill.evaluators.built_in import quoted
from ragpill.evaluators.correct.findings import Match, asserted
from ragpill.evaluators.correct.mentions import Text
from ragpill.evaluators.correct.word_lists import QUESTION_WORDS, SMALL_WORDS
from ragpill.evaluators.number import of_its_kind
from ragpill.evaluators.number_target import Target
from ragpill.reading import Reading
from ragpill.reading.characters import UNSPACED_CHARACTER
from ragpill.reading.languages import units
from ragpill.reading.quantities import Quantity
from ragpill.reading.stance import clause_around, stance_on
from ragpill.reading.statements import stated_quantities
from ragpill.reading.units import measure_the_same, per_what, word_after
from ragpill.reading.views import Span

_SCALE_IN_A_QUESTION = re.compile(r"\bin (?:\S+ ){0,2}?\W?(thousand|million|billion)s?\b", re.IGNORECASE)
_SCALES = {"thousand": 10**3, "million": 10**6, "billion": 10**9}
_OR_ANOTHER = re.compile(r"(?: \w+)?,? or (?:maybe |perhaps |possibly )?\W?\Z")
_RANGE = re.compile(r" ?(?:[-–]|to) ?\W?\Z")
_BEFORE_A_YEAR = re.compile(r"(?:\bin ?|\d, )\Z")
_ROUGHLY = re.compile(r"\b(?:approx\w*|roughly|nearest)\b|\b(?:about|around) \W?\d", re.IGNORECASE)
_BOUND = re.compile(r"\b(?:(?:more|less|fewer) than|over|under|before|after) \W?\Z", re.IGNORECASE)
_A_FALL = re.compile(r"\b(?:loss|deficit|decrease|decline|drop) of \W?\Z", re.IGNORECASE)
_A_PLURAL = re.compile(r"(?: \w+)? (?!(?:sometimes|perhaps|depends|always|applies)\b)\w{2,}[^\Ws]s\b")
_OTHER_KINDS_OF_DAY = ("business", "working", "trading")
_MOST_NUMBERS = 200


def match_quantity(wanted: Quantity, reference: Reading, answer: Text, question: Text) -> Match:
    text, shown = answer.shown, quoted(reference.shown.text)
    stated = sorted(stated_quantities(answer.reading), key=lambda quantity: quantity.start)
    own = [quantity for quantity in stated if not _repeats_the_question(quantity, text, question.shown)]
    target = Target(Decimal(0), Decimal(0), "", wanted.units, exactly=wanted)
    target = replace(target, per=per_what(reference.shown.text, wanted.end))
    alike = list(of_its_kind(target, own, answer.reading))
    amount = _Amount(wanted, reference, question.shown)
    if not (found := [quantity for quantity in alike if amount.is_given_by(quantity, text)]):
        is_near = any(map(amount.may_be_meant_by, own))
        seen = shorten("; ".join(quantity.as_written(text) for quantity in own[:20]), 120) or "no number"
        return Match(
            False, bool(own) and not is_near, f"did not find {shown}; the answer has {seen}", is_near
        )
    in_a_choice = _in_a_choice(stated, text)
    if not (single := [quantity for quantity in found if quantity.start not in in_a_choice]):
        return Match(False, False, f"the answer has {shown} only as one of several", True)
    rivals = [
        quantity
        for quantity in alike[:_MOST_NUMBERS]
        if quantity.units == single[0].units
        and _is_a_year(quantity) == _is_a_year(single[0])
        and not amount.is_given_by(quantity, text)
        and stance_on(text, *_span(quantity, text)) is None
    ]
    exact = [
        quantity
        for quantity in single
        if not _BOUND.search(text, max(0, quantity.start - 12), quantity.start)
    ]
    if rival := _more_prominent_rival(rivals, exact[:_MOST_NUMBERS], answer, question):
        return Match(
            False, False, f"the answer has {shown}, but seems to give {rival.as_written(text)}", True
        )
    return asserted(text, [_span(quantity, text) for quantity in single], is_sure=bool(exact) and not rivals)


class _Amount:
    """A reference's quantity, with the scale and the precision that it and its question give it."""

    def __init__(self, wanted: Quantity, reference: Reading, asked: str) -> None:
        stated_scale = _SCALE_IN_A_QUESTION.search(asked) if wanted.scale == 1 else None
        self._scale = _SCALES[stated_scale[1].lower()] if stated_scale else 1
        self._wanted, self._last_place = wanted, wanted.last_place
        self._is_a_year = _is_a_year(wanted) and 1000 <= wanted.value <= 2100 and not stated_scale
        self._context = f"{asked} {reference.shown.text}".lower()
        if _ROUGHLY.search(self._context) and not self._is_a_year:
            # In "about 24,900", the zeros stand for digits that were rounded away. Two digits always count.
            digits = str(abs(wanted.value / wanted.scale))
            zeros = min(len(digits) - len(digits.rstrip("0")), len(digits) - 2) if digits.isdecimal() else 0
            self._last_place *= 10 ** max(0, zeros)

    def is_given_by(self, given: Quantity, text: str) -> bool:
        wanted, value = self._wanted, given.value
        if (kind := word_after(text, given.end)) in _OTHER_KINDS_OF_DAY and kind not in self._context:
            return False
        if self._is_a_year and not given.units:
            # Text that was copied from a page has footnote marks after its years.
            is_marked = len(given.digits) == 5 and _BEFORE_A_YEAR.search(
                text, max(0, given.start - 6), given.start
            )
            return value == wanted.value or bool(is_marked and given.digits.startswith(wanted.digits))
        if wanted.value < 0 < value and _A_FALL.search(text, max(0, given.start - 14), given.start):
            value = -value
        scales = (self._scale, 1) if given.scale == 1 else (self._scale,)
        return any(_rounds_to(value, wanted.value * scale, self._last_place * scale) for scale in scales)

    def may_be_meant_by(self, given: Quantity) -> bool:
        """The same amount may be given in another unit, or less exactly."""
        wanted = self._wanted
        if given.units != wanted.units and measure_the_same(given.units, wanted.units):
            return True
        if given.value == wanted.value:
            return bool(given.units & wanted.units) or not (given.units and wanted.units)
        is_rounder = _rounds_to(wanted.value * self._scale, given.value, given.last_place)
        return is_rounder and bool(given.value) and not self._is_a_year


def _rounds_to(given: Decimal, wanted: Decimal, last_place: Decimal) -> bool:
    return -last_place / 2 <= abs(given) - abs(wanted) < last_place / 2 and given * wanted >= 0


def _is_a_year(quantity: Quantity) -> bool:
    return len(quantity.digits) == 4 and quantity.digits.isdecimal() and not quantity.units


def _span(quantity: Quantity, text: str) -> Span:
    """The span of the number, including its unit if that follows it."""
    written = quantity.as_written(text)
    if not text.startswith(written, quantity.start):
        return quantity.start, quantity.end
    end = quantity.start + len(written)
    if UNSPACED_CHARACTER.match(written[-1]):
        # With no spaces, the word after a number runs on past its unit, and may take in a negation.
        ends = range(end, quantity.end, -1)
        end = next((at for at in ends if text[quantity.end : at].strip() in units()), quantity.end)
    return quantity.start, end


def _repeats_the_question(quantity: Quantity, text: str, asked: str) -> bool:
    """Whether the question has this number with the same word before or after it.

    That never counts if the question offers a choice, since the answer then has to repeat a number.
    """
    written, asked = text[quantity.start : quantity.end].lower(), asked.lower()
    if written not in asked or " or " in asked:
        return False
    before = re.search(r"\w*\W*\Z", text[max(0, quantity.start - 30) : quantity.start])
    after = re.match(r"\W*\w*", text[quantity.end : quantity.end + 30])
    forms = (f"{before[0] if before else ''}{written}", f"{written}{after[0] if after else ''}")
    return any(form != written and re.search(rf"\b{re.escape(form.lower())}\b", asked) for form in forms)


def _in_a_choice(stated: list[Quantity], text: str) -> set[int]:
    """Where the numbers of "14 or 30 days" and "20 to 30 days" start. "1 mile or 1.6 km" is no choice."""
    starts: set[int] = set()
    for first, second in pairwise(stated):
        between = text[first.end : second.start]
        bare = [quantity for quantity in (first, second) if not quantity.units]
        is_alike = first.units == second.units or (len(bare) == 1 and not _counts_things(bare[0], text))
        is_a_change = re.search(r"\bfrom \W?\Z", text[max(0, first.start - 7) : first.start])
        is_a_range = _RANGE.match(between) and not is_a_change and not _is_a_year(first)
        if is_alike and first.value != second.value and (_OR_ANOTHER.match(between) or is_a_range):
            starts |= {first.start, second.start}
    return starts


def _counts_things(quantity: Quantity, text: str) -> bool:
    """Whether a plural follows the number, as it does 500 in "2 years or 500 charging cycles"."""
    counted = _A_PLURAL.match(text, quantity.end)
    return counted is not None and SMALL_WORDS.isdisjoint(counted[0].lower().split())


def _more_prominent_rival(
    rivals: list[Quantity], own: list[Quantity], answer: Text, question: Text
) -> Quantity | None:
    """A rival that the answer stresses more: it is in bold, or stands beside more of the question's words."""
    if not rivals or not own:
        return next(iter(rivals), None)
    asked = {term.stem for term in question.terms if term.word not in SMALL_WORDS | QUESTION_WORDS}
    # The question's words do not count in a calculation, whose steps repeat more of them than its result.
    is_working = "=" in answer.shown

    def weight(quantity: Quantity) -> tuple[bool, int]:
        start, end = clause_around(answer.shown, quantity.start, quantity.end)
        near = answer.terms.within(start, end)
        shared = 0 if is_working or _is_a_year(quantity) else len(asked & {term.stem for term in near})
        return answer.is_bold(quantity.start, quantity.end), shared

    rival = max(rivals, key=weight)
    return rival if weight(rival) > max(map(weight, own)) else None
