"""Compares the quantities in an answer with a cell's."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import tee
from typing import Literal

from pydantic_evals.evaluators import EvaluationReason

from ragpill.base.context import AnyContext, as_context
from ragpill.common.plain import shorten, to_text
from ragpill.errors import RagpillError, UsageError
from ragpill.evaluators.built_in import SHOULD_BE_ABSENT, BuiltInCheck, given_or_alternatives, reading_of
from ragpill.evaluators.number_target import Target, target_of
from ragpill.reading import Reading
from ragpill.reading.characters import UNSPACED_CHARACTER
from ragpill.reading.counting import are_other_variants, as_stated, counts, is_working_time, thing_counted
from ragpill.reading.decimal_marks import decimal_mark_of_cell, how_it_was_read, in_language_of, other_reading
from ragpill.reading.phrase_search import find_phrase
from ragpill.reading.quantities import Quantity
from ragpill.reading.statements import conclusion_of, stated_quantities
from ragpill.reading.units import TIME, is_money, measure_the_same, per_what, with_its_unit, word_after

# The factors between two units of one kind, such as grams and milligrams, or days and weeks.
_FACTORS = (7, 10, 12, 24, 60, 100, 1000, 1024, 10**6)
_AFTER_A_TOTAL = ("overall", "altogether", "total", "exactly")
_BEFORE_A_YEAR = re.compile(r"(?:\b(?:in|of|since|until|from|by)|\d,) \Z", re.IGNORECASE)


class Number(BuiltInCheck):
    """The answer states this quantity, within any `tolerance`; or one within bounds such as `< 5`."""

    value: str | int | float | None = None
    tolerance: str = "0"
    decimal: Literal[".", ","] | None = None
    conclusion: bool = False

    example = "8,849 ± 1%"
    when_unwanted = SHOULD_BE_ABSENT

    def __post_init__(self) -> None:
        self._target("0" if self.value is None else self.value)

    @property
    def needs_reference(self) -> bool:
        return self.value is None

    def _target(self, value: object, question: str = "") -> Target:
        number = value if isinstance(value, int | float) and not isinstance(value, bool) else to_text(value)
        decimal = self.decimal or (
            decimal_mark_of_cell(number, question) if isinstance(number, str) else None
        )
        return target_of(number, to_text(self.tolerance), decimal, self.value is None)

    def targets_in(self, ctx: AnyContext) -> tuple[list[Target], dict[str, UsageError]]:
        """A target for each alternative that is one number, and what is wrong with each of the others."""
        targets, unreadable = [], {}
        for value in given_or_alternatives(self.value, ctx):
            try:
                targets.append(self._target(value, to_text(as_context(ctx).question)))
            except UsageError as error:
                unreadable[to_text(value)] = error
        if not targets:
            raise next(iter(unreadable.values()))
        return targets, unreadable

    def passes_by_absence(self, expected: bool) -> bool:
        return self.conclusion or not expected

    async def run(self, ctx: AnyContext) -> EvaluationReason:
        reading = reading_of(ctx)
        verdict = self._in_its_language(reading.standing, ctx)
        # A forbidden number has leaked even if it is struck out. It is then no conclusion, though.
        if not verdict.value and reading.restored and self.is_unwanted(ctx) and not self.conclusion:
            return self._in_its_language(reading.restored, ctx)
        return verdict

    def _in_its_language(self, reading: Reading, ctx: AnyContext) -> EvaluationReason:
        question = to_text(as_context(ctx).question)
        answer = in_language_of(question, reading)
        verdict = self._verdict(answer, ctx)
        if not self.decimal and (other := other_reading(question, answer)):
            with suppress(RagpillError):
                if self._verdict(other, ctx).value == verdict.value:
                    return verdict
            verdict.reason = f"{verdict.reason}{how_it_was_read(answer, other)}"
        return verdict

    def _verdict(self, answer: Reading, ctx: AnyContext) -> EvaluationReason:
        """One alternative that holds is enough. Otherwise one that could not be checked is an error."""
        targets, unreadable = self.targets_in(ctx)
        reading = conclusion_of(answer) if self.conclusion else answer
        # An alternative without a number, such as "free", leaves a doubt only if the answer has it.
        doubts: list[RagpillError] = [
            error
            for text, error in unreadable.items()
            if any(map(str.isdigit, text)) or find_phrase(text, reading)
        ]
        for target in targets:
            try:
                if reason := self._found(target, reading, ctx):
                    return EvaluationReason(True, reason)
            except RagpillError as error:
                doubts.append(error)
        if doubts:
            raise doubts[0]
        wanted = " or ".join(dict.fromkeys(target.shown for target in targets))
        with_things = any(target.counted for target in targets)
        seen = _listed(stated_quantities(reading, self.decimal), reading, with_things)
        part = "conclusion" if self.conclusion else "answer"
        return EvaluationReason(False, f"did not find {wanted}; the {part} has {seen or 'no number'}")

    def _found(self, target: Target, reading: Reading, ctx: AnyContext) -> str | None:
        """The reason why the target holds, or `None` if it does not."""
        stated, again = tee(stated_quantities(reading, self.decimal))
        candidates = of_its_kind(target, stated, reading)
        if target.exactly:
            found = next(filter(target.holds_for, candidates), None)
        else:
            found = _within_bounds(target, list(candidates), reading, self.is_unwanted(ctx))
        if found:
            within = "" if target.low == target.high else f", within {target.shown}"
            return f"found {_listed([found], reading)}{within if target.exactly else ''}"
        if (target.units or target.counted) and (self.is_unwanted(ctx) or not target.exactly):
            _refuse_to_guess(target, list(again), reading)
        return None


def _within_bounds(
    target: Target, candidates: list[Quantity], reading: Reading, is_unwanted: bool
) -> Quantity | None:
    """Some number of a long answer is nearly always within bounds, so all of the right kind must be."""
    if not any(1500 <= bound <= 2200 for bound in (target.low, target.high)):
        candidates = [q for q in candidates if not _may_be_a_year(q)] or [
            q for q in candidates if not _is_a_year(q, reading)
        ]
    if target.counted:
        candidates = [q for q in candidates if _has_its_unit(target, q, reading)] or candidates
    inside = list(filter(target.holds_for, candidates))
    if inside and len(inside) < len(candidates) and not is_unwanted:
        raise RagpillError(
            f"it is not clear which number is meant, and only some are within the bounds: "
            f"{_listed(candidates, reading)}. Give the unit, or set 'conclusion'"
        )
    return inside[0] if inside else None


def _refuse_to_guess(target: Target, quantities: list[Quantity], reading: Reading) -> None:
    """Raises if the answer may state the amount in another unit or none, as "5 g" does for 5000 mg."""
    doubtful = [
        q for q in quantities if not q.units & target.units and measure_the_same(q.units, target.units)
    ]
    if not target.exactly:
        doubtful += [
            q for q in quantities if _has_its_unit(target, q, reading) and _is_a_variant(target, q, reading)
        ]
    if target.exactly:
        ratios = ((q, target.exactly.value / q.value) for q in doubtful if q.value)
        doubtful = [q for q, ratio in ratios if ratio and (ratio in _FACTORS or 1 / ratio in _FACTORS)]
    elif target.units and not any(q.units & target.units for q in quantities):
        doubtful += [q for q in quantities if _is_bare(target, q, reading) and target.holds_for(q)]
    if doubtful:
        raise RagpillError(
            f"it is not clear how {_listed(doubtful, reading)} compares with {target.shown}, "
            "since units are not converted or guessed"
        )


def of_its_kind(target: Target, quantities: Iterable[Quantity], reading: Reading) -> Iterable[Quantity]:
    """The quantities that can be compared with the target.

    A number without a unit stands for any unit, unless another number of the answer has that unit.
    """
    if UNSPACED_CHARACTER.search(target.counted):
        # Without spaces, it is not known where the word for another thing would end.
        return (q for q in quantities if not q.units or _has_its_unit(target, q, reading))
    return _in_its_unit(target, quantities, reading) if target.units or target.counted else quantities


def _in_its_unit(target: Target, quantities: Iterable[Quantity], reading: Reading) -> Iterator[Quantity]:
    """Yields each quantity as it is found, since the first one that fits is often enough."""
    others, has_the_unit = [], False
    for quantity in quantities:
        if _has_its_unit(target, quantity, reading):
            has_the_unit = True
            is_the_same_rate = target.counted or _is_the_same_rate(target, quantity, reading)
            if is_the_same_rate and not _is_a_variant(target, quantity, reading):
                yield quantity
        else:
            others.append(quantity)
    if not has_the_unit and (target.exactly or target.counted or len(reading.shown.text.split()) == 1):
        yield from (quantity for quantity in others if _is_bare(target, quantity, reading))


def _is_bare(target: Target, quantity: Quantity, reading: Reading) -> bool:
    if quantity.units or _is_a_year(quantity, reading):
        return False
    text, end = reading.shown.text, quantity.end
    if target.counted:
        return not thing_counted(text, end, reading.lexicon)
    if is_working_time(text[end : end + 40]) and _is_a_variant(target, quantity, reading):
        return False
    if text.startswith(" A", end) and not text[end + 2 : end + 3].isalpha():  # amperes, and no article
        return False
    word = word_after(text, end)
    return not word or word in reading.lexicon.common_words or word in _AFTER_A_TOTAL


def _is_the_same_rate(target: Target, quantity: Quantity, reading: Reading) -> bool:
    """$20 a month is $20, but it is not $20 a year. And 5 mg/kg is not 5 mg."""
    per = per_what(reading.shown.text, quantity.end)
    if per and target.per:
        return bool(per & target.per)
    return not per or is_money(target.units) or any(map(TIME.match, per))


def _is_a_year(quantity: Quantity, reading: Reading) -> bool:
    before = reading.shown.text[max(0, quantity.start - 7) : quantity.start]
    return _may_be_a_year(quantity) and bool(_BEFORE_A_YEAR.search(before))


def _has_its_unit(target: Target, quantity: Quantity, reading: Reading) -> bool:
    if target.counted:
        return counts(target.counted, reading.shown.text, quantity.end, reading.lexicon)
    return bool(quantity.units & target.units)


def _is_a_variant(target: Target, quantity: Quantity, reading: Reading) -> bool:
    after = reading.shown.text[quantity.end : quantity.end + 40]
    return target.wording is not None and are_other_variants(target.wording, after)


def _may_be_a_year(quantity: Quantity) -> bool:
    return len(quantity.digits) == 4 and 1500 <= quantity.value <= 2200 and not quantity.units


def _listed(quantities: Iterable[Quantity], reading: Reading, with_things: bool = False) -> str:
    """The quantities for a reason. `with_things` adds what each counts, as in "5 pages"."""
    text = reading.shown.text

    def named(quantity: Quantity) -> str:
        if with_things and not quantity.units and thing_counted(text, quantity.end, reading.lexicon):
            return with_its_unit(text, quantity.start, quantity.end)
        return as_stated(quantity, text)

    return shorten("; ".join(map(named, quantities)), 120)
