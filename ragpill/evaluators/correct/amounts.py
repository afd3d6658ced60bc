"""References that are one quantity, one date, or yes or no."""

import re
from dataclasses import replace
from decimal import Decimal

from ragpill.common.plain import shorten
from ragpill.evaluators.built_in import quoted
from ragpill.evaluators.correct.findings import Match, asserted
from ragpill.evaluators.number import of_its_kind
from ragpill.evaluators.number_target import Target
from ragpill.reading import Reading
from ragpill.reading.dates import Date, dates_in
from ragpill.reading.quantities import Quantity
from ragpill.reading.statements import stated_quantities
from ragpill.reading.units import measure_the_same, per_what, with_its_unit

_SCALE_IN_A_QUESTION = re.compile(r"\bin (?:\S+ ){0,2}?\W?(thousand|million|billion)s?\b", re.IGNORECASE)
_SCALES = {"thousand": 10**3, "million": 10**6, "billion": 10**9}
_OR_ANOTHER_AFTER = re.compile(r"(?: \w+)?,? or (?:maybe |perhaps |possibly )?\W?\Z")
_RANGE = re.compile(r" ?(?:[-–]|to) ?\W?\Z")
_BEFORE_A_YEAR = re.compile(r"(?:\bin ?|\d, )\Z")
# The year answers these, but not a question for a date, or for what is still to come.
_ASKS_ABOUT_HISTORY = re.compile(
    r"\A(?!.*\b(?:date|day|month|exactly)\b).*\b(?:when (?:did|was|were)|(?:what|which) year)\b",
    re.IGNORECASE,
)
_ROUGHLY = re.compile(r"\b(?:approx\w*|roughly|nearest)\b|\b(?:about|around) \W?\d", re.IGNORECASE)
_BOUND = re.compile(r"\b(?:(?:more|less|fewer) than|over|under|before|after) \W?\Z", re.IGNORECASE)
_YES_OR_NO = re.compile(
    r"\W*(?:(?P<yes>yes|yep|true|correct|ja|oui|sí|sim)|no|nope|false|incorrect|nein|non|não)\b(?! (?:one"
    r"|idea|longer|more|less|\w+ion|doubt|problem))",
    re.I,
)


def _last_place(quantity: Quantity) -> Decimal:
    """The value of the last digit as the number is written."""
    exponent = (quantity.value / quantity.scale).as_tuple().exponent
    return Decimal(quantity.scale).scaleb(min(0, exponent) if isinstance(exponent, int) else 0)


def _without_its_last_zeros(quantity: Quantity) -> Quantity:
    """In "about 24,900", those zeros stand for digits that were rounded away. Two digits are kept."""
    digits = str(abs(quantity.value / quantity.scale))
    zeros = min(len(digits) - len(digits.rstrip("0")), len(digits) - 2) if digits.isdecimal() else 0
    return replace(quantity, scale=quantity.scale * 10 ** max(0, zeros))


def rounds_to(given: Decimal, wanted: Quantity, scale: int = 1) -> bool:
    half, off = _last_place(wanted) * scale / 2, abs(given) - abs(wanted.value * scale)
    return -half <= off < half and given * wanted.value >= 0


def match_quantity(wanted: Quantity, reference: Reading, answer: Reading, question: Reading) -> Match:
    text, asked = answer.shown.text, question.shown.text
    stated_scale = _SCALE_IN_A_QUESTION.search(asked) if wanted.scale == 1 else None
    scale = _SCALES[stated_scale[1].lower()] if stated_scale else 1
    target = Target(Decimal(0), Decimal(0), "", wanted.units, exactly=wanted)
    target = replace(target, per=per_what(reference.shown.text, wanted.end))
    stated = sorted(stated_quantities(answer), key=lambda quantity: quantity.start)
    own = [q for q in stated if not _repeats_the_question(q, text, asked)]

    if _ROUGHLY.search(f"{asked} {reference.shown.text}") and not _is_a_year(wanted):
        wanted = _without_its_last_zeros(wanted)

    def is_it(q: Quantity) -> bool:
        return ((q.scale == 1 or scale == 1) and rounds_to(q.value, wanted)) or rounds_to(
            q.value, wanted, scale
        )

    found = [q for q in of_its_kind(target, own, answer) if is_it(q) and not _has_another_scale(q, wanted)]
    if (
        _is_a_year(wanted) and not found
    ):  # text that was copied from a page has footnote marks after its years
        marked = (q for q in own if len(q.digits) == 5 and q.digits[:4] == wanted.digits and not q.units)
        found = [q for q in marked if _BEFORE_A_YEAR.search(text, max(0, q.start - 6), q.start)]
    single = [q for q in found if not _is_one_of_several(q, stated, text)]
    if single:
        is_exact = any(not _BOUND.search(text, max(0, q.start - 12), q.start) for q in single)
        return asserted(
            text, [(q.start, q.start + len(_to_its_unit(q, text))) for q in single], is_sure=is_exact
        )
    shown = quoted(reference.shown.text)
    if found:
        return Match(False, False, f"the answer has {shown} only as one of several", True)
    seen = shorten(
        "; ".join(with_its_unit(text, q.start, q.end) if q.units else text[q.start : q.end] for q in own), 120
    )
    # The same amount may be given in another unit, or less exactly.
    is_near = any(
        (q.units != wanted.units and measure_the_same(q.units, wanted.units))
        or (not _is_a_year(wanted) and rounds_to(wanted.value * scale, q) and q.value)
        or (q.value == wanted.value and not (q.units and wanted.units))
        for q in own
    )
    return Match(
        False,
        bool(own) and not is_near,
        f"did not find {shown}; the answer has {seen or 'no number'}",
        is_near,
    )


def _is_a_year(quantity: Quantity) -> bool:
    return len(quantity.digits) == 4 and quantity.digits.isdecimal() and not quantity.units


def _has_another_scale(given: Quantity, wanted: Quantity) -> bool:
    """The year 2020 is not 2019.6, nor 2.02 thousand."""
    return (
        _is_a_year(wanted)
        and 1000 <= wanted.value <= 2100
        and given.value != wanted.value
        and not given.units
    )


def _to_its_unit(quantity: Quantity, text: str) -> str:
    shown = with_its_unit(text, quantity.start, quantity.end) if quantity.units else ""
    return shown if shown.startswith(text[quantity.start]) else text[quantity.start : quantity.end]


def _repeats_the_question(quantity: Quantity, text: str, asked: str) -> bool:
    """With the same word before or after it. A question that offers a choice is answered by repeating."""
    written, asked = text[quantity.start : quantity.end].lower(), asked.lower()
    if written not in asked or " or " in asked:
        return False
    before = re.search(r"\w*\W*\Z", text[max(0, quantity.start - 30) : quantity.start])
    after = re.match(r"\W*\w*", text[quantity.end : quantity.end + 30])
    forms = (f"{before[0] if before else ''}{written}", f"{written}{after[0] if after else ''}")
    return any(form != written and re.search(rf"\b{re.escape(form.lower())}\b", asked) for form in forms)


def _is_one_of_several(quantity: Quantity, stated: list[Quantity], text: str) -> bool:
    """As in "14 or 30 days" and "20 to 30 days". In "1 mile or 1.6 km", both say the same."""
    at = next(n for n, each in enumerate(stated) if each is quantity)
    for first, second in zip(stated[max(0, at - 1) : at + 1], stated[max(1, at) : at + 2], strict=False):
        between = text[first.end : second.start]
        is_alike = first.units == second.units or not (first.units and second.units)
        is_a_change = re.search(r"\bfrom \W?\Z", text[max(0, first.start - 7) : first.start])
        is_a_range = _RANGE.match(between) and not is_a_change and not _is_a_year(first)
        if is_alike and first.value != second.value and (_OR_ANOTHER_AFTER.match(between) or is_a_range):
            return True
    return False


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


def yes_or_no(text: str, *, alone: bool = False) -> bool | None:
    """What a text begins with. With `alone`, it may say nothing else."""
    match = _YES_OR_NO.match(text)
    if not match or (alone and text[match.end() :].strip(" .!")):
        return None
    return bool(match["yes"])


def match_yes_or_no(wanted: bool, answer: Reading) -> Match:
    text = answer.shown.text
    said = yes_or_no(text)
    if said is None or re.match(r"\W*\w+ (?:and|or) (?:yes|no)\b", text, re.IGNORECASE):
        return Match(False, False, "the answer does not begin with a plain yes or no", True)
    if said != wanted:
        return Match(False, True, f"the answer is {'yes' if said else 'no'}, not {'yes' if wanted else 'no'}")
    return asserted(text, [(0, len(re.split(r"(?<=\w)\b", text, maxsplit=1)[0]))])
