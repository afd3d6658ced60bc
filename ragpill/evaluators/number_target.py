"""What a `Number` cell asks for: one quantity, or those within some bounds."""

import re
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import lru_cache

from ragpill.errors import UsageError
from ragpill.evaluators.built_in import quoted
from ragpill.reading import Reading
from ragpill.reading.characters import fold
from ragpill.reading.counting import thing_counted
from ragpill.reading.languages import lexicon_for
from ragpill.reading.quantities import Quantity
from ragpill.reading.statements import stated_quantities
from ragpill.reading.units import NO_UNIT, per_what, unit_before

_ENDLESS = Decimal("Infinity")
_FORMS = "Write one number, such as 30 days or 8,849 ± 1%, or bounds, such as < 5, at least 100 or 10 to 20."
_PLUS_MINUS = re.compile(r"±|\+/?-")
_BOUND_BEFORE = re.compile(
    r"(?P<at_most><=|=<|≤|at most|no more than|max(?:imum|\.)?)|(?P<at_least>>=|=>|≥|at least"
    r"|no (?:less|fewer) than|min(?:imum|\.)?(?!us))|(?P<below><|(?:less|fewer) than|under|below)"
    r"|(?P<above>>|(?:more|greater) than|over|above)",
    re.IGNORECASE,
)
_BOUND_AFTER = re.compile(
    r"(?:(?P<at_least>\+| or more|以上| ?이상)|(?P<at_most> or (?:less|fewer)|以下| ?이하))\Z", re.IGNORECASE
)
_WORDS_THAT_SET_NO_BOUND = re.compile(
    r"(?:about|around|approx(?:imately|\.)?|exactly|between|from|[=~≈+]|\s)*", re.IGNORECASE
)
_RANGE = re.compile(r"(?:[-–]|\bto\b|\.\.)|(?P<both>\band\b)", re.IGNORECASE)
_CHANGES_THE_MEANING = re.compile(r"\b(?:or|oder|ou|o|of meer|или|max|min(?:imum)|maximum|least|most)\b|[<>]")


@dataclass(frozen=True)
class Target:
    low: Decimal
    high: Decimal
    shown: str
    units: frozenset[str] = NO_UNIT
    counted: str = ""  # the word for what the number counts, if that is no known unit
    exactly: Quantity | None = None  # `None` for bounds
    per: frozenset[str] = NO_UNIT  # what a rate is divided by
    is_open: bool = False  # whether the bound itself is outside
    wording: str | None = None  # what follows the number in the cell, if that names its unit

    def holds_for(self, quantity: Quantity) -> bool:
        if self.is_open:
            return self.low < quantity.value < self.high
        if self.low <= quantity.value <= self.high:
            return True
        # 1.125 has two readings, but an answer that writes it exactly as the cell does means the same.
        same = self.exactly
        return bool(
            same and same.digits and same.digits == quantity.digits and same.value * quantity.value > 0
        )


@lru_cache(maxsize=4096, typed=True)
def target_of(
    value: str | float, tolerance: str, decimal: str | None, is_a_reference: bool = False
) -> Target:
    """Reads a cell. A reference is written like an answer: it may have other words, and it sets no bounds."""
    if not isinstance(value, str):
        return _target_around(Quantity(0, 0, Decimal(str(value))), "", tolerance, decimal)
    text, *margins = (part.strip() for part in _PLUS_MINUS.split(value, maxsplit=1))
    bound = None if is_a_reference else _BOUND_BEFORE.match(text) or _BOUND_AFTER.search(text)
    text, found = _quantities_in(text[: bound.start()] + text[bound.end() :] if bound else text, decimal)
    is_a_range = not (is_a_reference or bound) and len(found) == 2 and _joins_a_range(text, *found)
    if len(found) != 1 and not is_a_range:
        raise UsageError(f"{quoted(value)} must hold exactly one number, which is no date or time. {_FORMS}")
    if not is_a_reference and not _says_nothing_else(text, found[0], found[-1]):
        raise UsageError(f"{quoted(value)} has words whose meaning is not clear. {_FORMS}")
    margin, last = margins[0] if margins else tolerance, found[-1]
    # In a reference that is a sentence, the words after the number need not be its unit.
    is_a_sentence = is_a_reference and (last.start > 0 or len(text[last.end :].split()) > 2)
    counted = "" if last.units or is_a_sentence else thing_counted(text, last.end, lexicon_for(text))
    wording = text[last.end :] if last.units or counted else None
    per = per_what(text, last.end)
    if not bound and not is_a_range:
        target = replace(_target_around(last, counted, margin, decimal), per=per, wording=wording)
        return replace(target, shown=value) if (last.units and not is_a_reference) or counted else target
    if margin != "0" or found[0].value > last.value:
        raise UsageError(f"{quoted(value)}: bounds go from low to high, and take no tolerance.")
    kind = bound and bound.lastgroup
    low = -_ENDLESS if kind in ("below", "at_most") else found[0].value
    high = _ENDLESS if kind in ("above", "at_least") else last.value
    units = last.units or found[0].units
    return Target(
        low,
        high,
        f"a number that is {value}",
        units,
        counted,
        per=per,
        is_open=kind in ("below", "above"),
        wording=wording,
    )


def _quantities_in(text: str, decimal: str | None) -> tuple[str, list[Quantity]]:
    reading = Reading(text.strip())
    found = list(stated_quantities(reading, decimal))
    return reading.shown.text, [quantity for quantity in found if quantity.digits] or found


def _joins_a_range(text: str, first: Quantity, second: Quantity) -> bool:
    joint = _RANGE.search(text, first.end, second.start)
    return bool(joint and (not joint["both"] or text.lower().startswith("between")))


def _says_nothing_else(text: str, first: Quantity, last: Quantity) -> bool:
    before = _WORDS_THAT_SET_NO_BOUND.sub("", text[: first.start], count=1).strip(" (")
    is_a_unit = len(before) <= 4 and unit_before(before, len(before))
    return bool(not before or is_a_unit) and not _CHANGES_THE_MEANING.search(fold(text[last.end :]))


def _target_around(quantity: Quantity, counted: str, margin_text: str, decimal: str | None) -> Target:
    number, margin = quantity.value, Decimal(0)
    if margin_text != "0":
        _, sizes = _quantities_in(margin_text, decimal)
        if len(sizes) != 1:
            raise UsageError(f"{quoted(margin_text)} must hold exactly one number, such as 0.5 or 2%.")
        margin = abs(number * sizes[0].value / 100 if margin_text.strip().endswith("%") else sizes[0].value)
    shown = f"{number:f}" + (f" ± {margin.normalize():f}" if margin else "")
    return Target(number - margin, number + margin, shown, quantity.units, counted, quantity)
