"""Compares the quantities in an answer with a cell's."""

from collections.abc import Iterable
from itertools import tee
from typing import Literal

from pydantic_evals.evaluators import EvaluationReason

from ragpill.base.context import AnyContext
from ragpill.common.plain import shorten, to_text
from ragpill.errors import RagpillError
from ragpill.evaluators.built_in import SHOULD_BE_ABSENT, BuiltInCheck, given_or_reference, reading_of
from ragpill.evaluators.number_target import Target, target_of
from ragpill.reading import Reading
from ragpill.reading.characters import fold
from ragpill.reading.quantities import Quantity
from ragpill.reading.statements import conclusion_of, stated_quantities
from ragpill.reading.units import with_its_unit, word_after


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

    def _target(self, value: object) -> Target:
        number = value if isinstance(value, int | float) and not isinstance(value, bool) else to_text(value)
        return target_of(number, to_text(self.tolerance), self.decimal, self.value is None)

    def passes_by_absence(self, expected: bool) -> bool:
        return self.conclusion or not expected

    async def run(self, ctx: AnyContext) -> EvaluationReason:
        target = self._target(given_or_reference(self.value, ctx))
        reading = conclusion_of(reading_of(ctx)) if self.conclusion else reading_of(ctx)
        stated, for_the_reason = tee(stated_quantities(reading, self.decimal))
        candidates = _of_its_kind(target, stated, reading)
        if target.exactly:
            found = next(filter(target.holds_for, candidates), None)
        else:
            found = self._within_bounds(target, list(candidates), reading)
        if found:
            within = "" if target.low == target.high else f", within {target.shown}"
            return EvaluationReason(
                True, f"found {_listed([found], reading)}{within if target.exactly else ''}"
            )
        seen = _listed(for_the_reason, reading)
        part = "conclusion" if self.conclusion else "answer"
        return EvaluationReason(False, f"did not find {target.shown}; the {part} has {seen or 'no number'}")

    def _within_bounds(self, target: Target, candidates: list[Quantity], reading: Reading) -> Quantity | None:
        """Some number of a long answer is nearly always within bounds, so all of the right kind must be."""
        if not any(1500 <= bound <= 2200 for bound in (target.low, target.high)):
            candidates = [quantity for quantity in candidates if not _may_be_a_year(quantity)] or candidates
        if target.counted:
            candidates = [q for q in candidates if _counts(target.counted, q, reading)] or candidates
        inside = list(filter(target.holds_for, candidates))
        if inside and len(inside) < len(candidates) and self.expected is not False:
            raise RagpillError(
                f"it is not clear which number is meant, and only some are within the bounds: "
                f"{_listed(candidates, reading)}. Give the unit, or set 'conclusion'"
            )
        return inside[0] if inside else None


def _of_its_kind(target: Target, quantities: Iterable[Quantity], reading: Reading) -> Iterable[Quantity]:
    """A bare number stands for any unit, unless another number of the answer has that unit."""
    if target.counted:
        return (q for q in quantities if not q.units or _counts(target.counted, q, reading))
    if not target.units:
        return quantities
    quantities, text = list(quantities), reading.shown.text
    return [q for q in quantities if q.units & target.units] or [
        q
        for q in quantities
        if not q.units and word_after(text, q.end) in ("", *reading.lexicon.common_words)
    ]


def _counts(word: str, quantity: Quantity, reading: Reading) -> bool:
    """By the word's start, which its inflected forms share."""
    return word[:4] in fold(reading.shown.text[quantity.end : quantity.end + 25])


def _may_be_a_year(quantity: Quantity) -> bool:
    return len(quantity.digits) == 4 and 1500 <= quantity.value <= 2200 and not quantity.units


def _listed(quantities: Iterable[Quantity], reading: Reading) -> str:
    text = reading.shown.text
    shown = (with_its_unit(text, q.start, q.end) if q.units else text[q.start : q.end] for q in quantities)
    return shorten("; ".join(shown), 120)
