"""The quantities that a text states: each with its sign, its scale and its unit."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache

from ragpill.reading.characters import APOSTROPHES, ENDS_A_WORD, FRACTION_SLASH, UNSPACED, fold_word
from ragpill.reading.languages import Lexicon, may_be_a_scale
from ragpill.reading.lazy import lazy_re
from ragpill.reading.number_words import WITH_MAGNITUDES, han_numbers, spelled_numbers, value_with_magnitudes
from ragpill.reading.scanning import matches_at
from ragpill.reading.units import CURRENCY_SIGN, NO_UNIT, is_money, unit_after, unit_before, with_its_unit

_START_OF_A_NUMERAL = lazy_re(r"[0-9.](?<!\.(?![0-9]))")
_NUMERAL = lazy_re(
    rf"(?:(?:(?P<whole>\d{{1,9}}) )?(?P<above>\d{{1,20}})"
    rf"(?P<slash>[/{FRACTION_SLASH}])(?P<below>\d{{1,20}})(?![\d/]|[.,]\d)"
    r"|(?P<digits>(?<![A-Za-z])\d{1,3}(?:[ '’]\d{3})+(?!\d)(?:[.,]\d+)?|\d+(?:[.,]\d+)*|(?<![\w.)\]])\.\d+)"
    r"(?:[eE](?P<e>[-+]?\d{1,3})\b| ?[×x*·] ?10\^\(?(?P<tens>[-−]?\d{1,3})\)?|\^(?P<power>[-−]?\d{1,2})\b)?)"
)
_USUAL_DENOMINATORS = (2, 3, 4, 5, 6, 8, 12, 16)
_ABOUT_A_SCORE = lazy_re(r"\b(?:scor|rat(?:e[sd]|ing)|stars?\b)", re.IGNORECASE)
_LONGEST_NUMERAL = 100
_SCALE_LETTER = lazy_re(r"( ?)(k|K|M|m|B|b|T|MM|mm)(?![^\W\d])")
_SCALE_BY_LETTER = {"k": 10**3, "m": 10**6, "b": 10**9, "t": 10**12}
_WORD_FOR_A_SCALE = rf"[^\s\d./'{APOSTROPHES}{ENDS_A_WORD}]+"
_NEXT_WORDS = lazy_re(rf"[ -]?({_WORD_FOR_A_SCALE})(\.?)(?: ({_WORD_FOR_A_SCALE}))?")
_MINUS = "-−–‐‑"
_SIGN_BEFORE = lazy_re(
    rf"(?:(?P<dash>[{_MINUS}])|(?P<word>\b(?:minus|negative|moins|menos|meno|eksi|минус) "
    r"|零下|负|マイナス|영하 ?))"
    rf"(?:(?:[A-Z]{{1,3}} ?)?{CURRENCY_SIGN} ?|[A-Z]{{3}} )?\Z",
    re.IGNORECASE,
)
# After one of these, a dash is a range, a subtraction or a hyphen, and no minus sign.
_NOT_A_SIGN_AFTER = lazy_re(rf"(?:[^\W{UNSPACED}]|[)%°]|\d ?(?:{CURRENCY_SIGN}|[{UNSPACED}]{{1,2}})?)\Z")
# After one of these, a word for minus is no sign, as in "10 minus 5", "plus or minus 5" and "au moins 5".
_NOT_A_MINUS_WORD_AFTER = lazy_re(r"(?:\d|\b(?:au|du|or|ou|o|al|lo|pelo)) \Z", re.IGNORECASE)
_BEFORE_THE_PRONOUN_ONE = lazy_re(
    r"\b(?:no|the|this|that|which|any|every|some|each|an?|another|new|old) \Z", re.I
)
_AFTER_THE_PRONOUN_ONE = lazy_re(
    r" (?:of|can|could|may|might|must|should|would|will|has|who|that|another)\b|'s", re.I
)


@dataclass(slots=True)
class Quantity:
    """`start` and `end` enclose the numeral with its sign and scale, and not its unit."""

    start: int
    end: int
    value: Decimal
    digits: str = ""  # as they are written; empty for a number in words
    units: frozenset[str] = NO_UNIT  # what its unit may stand for
    scale: int = 1  # the factor that a word such as "million" has added

    @property
    def last_place(self) -> Decimal:
        """What its last written digit is worth: 0.01 for 4.90, and 100,000 for 1.6 million."""
        exponent = (self.value / self.scale).as_tuple().exponent
        return Decimal(self.scale).scaleb(min(0, exponent) if isinstance(exponent, int) else 0)

    def as_written(self, text: str) -> str:
        """The number as it stands in the text that it was found in, with its unit if it has one."""
        return with_its_unit(text, self.start, self.end) if self.units else text[self.start : self.end]


def quantities_in_digits(
    text: str, lexicon: Callable[[], Lexicon], decimal: str | None = None
) -> Iterator[Quantity]:
    """The numbers that are written in digits, in order.

    Where a comma or a full stop could be the decimal mark, as in 1.500, `decimal` decides. Without it, the
    text's language does.
    """
    done = 0
    for match in matches_at(_START_OF_A_NUMERAL, _NUMERAL, text):
        if match.start() < done or len(match[0]) > _LONGEST_NUMERAL:
            continue
        if not text.isascii() and (large := WITH_MAGNITUDES.match(text, match.start())):
            written = large[0].rstrip()
            found = [
                Quantity(large.start(), large.start() + len(written), value_with_magnitudes(written), written)
            ]
        elif match["above"]:
            found = _fraction(match)
        else:
            found = _decimal_number(match, lexicon, decimal)
        for quantity in found:
            done = _with_unit_and_sign(quantity, text).end
            yield quantity


def quantities_in_words(text: str, lexicon: Lexicon) -> Iterator[Quantity]:
    for start, end, value in (
        *spelled_numbers(text, lexicon),
        *(() if text.isascii() else han_numbers(text)),
    ):
        before = text[max(0, start - 12) : start]
        if before.rstrip()[-1:].isdigit() or re.search(r"\b(?:per|pour|por) \Z", before):
            # The word is a scale or a unit, as in "5 million" and "per thousand".
            continue
        quantity = _with_unit_and_sign(Quantity(start, end, value), text)
        if (
            value != 1
            or quantity.units
            or end - start >= len(text) - 1
            or _means_the_number_one(text, start, end, lexicon)
        ):
            yield quantity


def _means_the_number_one(text: str, start: int, end: int, lexicon: Lexicon) -> bool:
    """In most languages the word for 1 is also an article or a pronoun."""
    if lexicon.language in ("zh", "ja"):
        return True
    is_a_pronoun = _BEFORE_THE_PRONOUN_ONE.search(
        text[max(0, start - 9) : start]
    ) or _AFTER_THE_PRONOUN_ONE.match(text, end)
    return text[start:end].lower() == "one" and not is_a_pronoun


def _fraction(match: re.Match[str]) -> list[Quantity]:
    """With an ordinary slash, 3/4 is a fraction, 8/10 a score, 180/110 a pair, and 24/7 no number."""
    above, below = int(match["above"]), int(match["below"])
    if match["slash"] == "/" and not match["whole"]:
        pair = [Quantity(*match.span(side), Decimal(match[side]), match[side]) for side in ("above", "below")]
        around = match.string[max(0, match.start() - 20) : match.end() + 7]
        if above <= below and (below in (10, 100) or _ABOUT_A_SCORE.search(around)):
            return pair[:1]
        if min(above, below) > 31:
            return pair
    if not below or (match["slash"] == "/" and not (above < below and below in _USUAL_DENOMINATORS)):
        return (
            [Quantity(*match.span("whole"), Decimal(match["whole"]), match["whole"])]
            if match["whole"]
            else []
        )
    return [Quantity(*match.span(), int(match["whole"] or 0) + Decimal(above) / below, match[0])]


def _decimal_number(
    match: re.Match[str], lexicon: Callable[[], Lexicon], decimal: str | None
) -> list[Quantity]:
    text, (start, end), digits = match.string, match.span(), match["digits"]
    scale, end = _scale_after(text, start, end, lexicon)
    with_point, with_comma = _value_of_digits(digits, "."), _value_of_digits(digits, ",")
    if with_point is not None and with_comma is not None and with_point != with_comma:
        units = unit_before(text, start) or unit_after(text, end)
        # A price seldom has three decimals, so €1.500 is 1500. Dollars are the exception, since fuel and API
        # calls are priced that finely.
        is_grouped = is_money(units) and scale == 1 and ("," in digits or "USD" not in units)
        if not decimal and is_grouped:
            value = max(with_point, with_comma)
        else:
            value = with_comma if (decimal or lexicon().decimal) == "," else with_point
    elif (value := with_comma if with_point is None else with_point) is None:  # type: ignore[assignment]
        # This is no single number. With commas it is a list, and with full stops a date or a version.
        parts = () if "." in digits else re.finditer(r"\d+", digits)
        return [Quantity(start + p.start(), start + p.end(), Decimal(p[0]), p[0]) for p in parts]
    if exponent := match["e"] or match["tens"]:
        value = value.scaleb(int(exponent.replace("−", "-")))
    elif match["power"] and value:
        value **= int(match["power"].replace("−", "-"))
    return [Quantity(start, end, value * scale if scale > 1 else value, text[start:end], scale=scale)]


@lru_cache(maxsize=4096)
def _value_of_digits(digits: str, decimal: str) -> Decimal | None:
    digits, group = re.sub("[ '’]", "", digits), "," if decimal == "." else "."
    grouped = rf"[1-9]\d{{0,2}}(?:\{group}\d{{2,3}})*\{group}\d{{3}}"
    if re.fullmatch(rf"(?:{grouped}|\d*)(?:\{decimal}\d+)?", digits):
        return Decimal(digits.replace(group, "").replace(decimal, "."))
    return None


def _scale_after(text: str, start: int, end: int, lexicon: Callable[[], Lexicon]) -> tuple[int, int]:
    """The factor of a word such as "million" after a number, and where the number ends with that word."""
    if letter := _SCALE_LETTER.match(text, end):
        is_price = is_money(unit_before(text, start)) or is_money(unit_after(text, letter.end()))
        if is_price or (not letter[1] and letter[2] in "kKMB"):  # otherwise 5 m is metres, and 300 K kelvins
            return _SCALE_BY_LETTER[letter[2][0].lower()], letter.end()
    words = _NEXT_WORDS.match(text, end)
    if not words or not may_be_a_scale(first := fold_word(words[1])):
        return 1, end
    scales = lexicon().scales
    if words[3] and (both := f"{first} {fold_word(words[3])}") in scales:  # as in "mil millones"
        return scales[both], words.end(3)
    return (scales[first], words.end(1)) if first in scales else (1, end)


def _with_unit_and_sign(quantity: Quantity, text: str) -> Quantity:
    """Gives the quantity the unit and the sign that stand beside it in the text."""
    start, end = quantity.start, quantity.end
    before = text[max(0, start - 24) : start]
    is_in_brackets = before.rstrip("$€£¥ ").endswith("(") and text.startswith((")", "%)"), end)
    quantity.units = unit_before(text, start - before.endswith("(")) or unit_after(text, end)
    if is_in_brackets and _is_a_loss(before, text[end : end + 6]):
        quantity.value = -quantity.value
    elif sign := _SIGN_BEFORE.search(before):
        ruled_out = _NOT_A_SIGN_AFTER if sign["dash"] else _NOT_A_MINUS_WORD_AFTER
        if not ruled_out.search(before, 0, sign.start()):
            quantity.value, quantity.start = -quantity.value, start - len(sign[0])
    return quantity


def _is_a_loss(before: str, after: str) -> bool:
    """Accounts write a negative amount as $(546), or as (546) in a cell of its own."""
    fills_a_cell = re.search(r"\| ?\(\W? ?\Z", before) and re.match(r"%?\)(?: ?\||\n|\Z)", after)
    return bool(fills_a_cell or re.search(rf"{CURRENCY_SIGN} ?\(\Z", before))
