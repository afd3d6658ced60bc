"""The unit or currency beside a number."""

from ragpill.reading.characters import APOSTROPHES, ENDS_A_WORD, UNSPACED_CHARACTER, fold, fold_word
from ragpill.reading.languages import COMMON_WORDS, units
from ragpill.reading.lazy import lazy_re

NO_UNIT: frozenset[str] = frozenset()
CURRENCY_SIGN = "[$¢-¥฿\u20a0-\u20bf]"

_UNIT_BEFORE = lazy_re(
    rf"(?:[A-Z]{{0,2}}{CURRENCY_SIGN}|(?<![A-Za-z])(?:[A-Z]{{3}}|Rs|Rp|kr)\.?"
    r"|(?<![\d ])%|^%|(?<=[^\d] )%|百分之|[Yy]üzde) ?[-−]?\Z"
)
_UNIT_WORD = rf"[^\s'{ENDS_A_WORD}]{{1,24}}"
_WORDS_AFTER = lazy_re(rf"\.?[ -]?({_UNIT_WORD})(?: ({_UNIT_WORD}))?(?: ({_UNIT_WORD}))?")
TIME = lazy_re("^(?:(?:milli)?second|minute|hour|day|week|month|year)$")
_KINDS = (
    TIME,
    *map(lazy_re, ("gram$|tonne|ounce", "liter$|gallon", "byte$", "watt$", "hertz$")),
    lazy_re("^(?:(?:kilo|centi|milli)?meter|mile|foot|inch)$"),
)
_PER = lazy_re(r" ?[^\s\d/.,;]{0,12}?(?: ?/ ?| (?:per|an?|pro|par|por) (?!cent|mil))([^\W\d]{1,12})")
_KINDS_OF_DAY = ("calendar", "business", "working")
_NEXT_WORD = lazy_re(r"[ -]?([^\W\d]{1,30})")
# Some common words are also spelled like units, but "5 in a row" is no length.
_ORDINARY_WORDS = frozenset(
    fold(" ".join(COMMON_WORDS[language] for language in ("en", "de", "fr", "es"))).split()
) | {"try"}


def is_money(meanings: frozenset[str]) -> bool:
    return any(meaning.isupper() for meaning in meanings)


def unit_before(text: str, start: int) -> frozenset[str]:
    """The unit that stands before a number: a currency, or the per cent of Turkish and Chinese."""
    match = _UNIT_BEFORE.search(text[max(0, start - 8) : start]) if start else None
    if not match:
        return NO_UNIT
    word = fold_word(match[0]).rstrip(" .-")
    known, sign = units(), "%" if word == "百分之" else "" if word.isalpha() else word[-1]
    meanings = known.get(word) or known.get(sign, NO_UNIT)
    return meanings if is_money(meanings) or "percent" in meanings else NO_UNIT


def measure_the_same(one: frozenset[str], other: frozenset[str]) -> bool:
    """Whether two units measure the same kind of thing, as grams and milligrams do."""
    return any(all(any(map(kind.search, side)) for side in (one, other)) for kind in _KINDS)


def per_what(text: str, end: int) -> frozenset[str]:
    """The unit that a rate is divided by, such as the month of "$20 a month"."""
    per = _PER.match(text, end)
    return units().get(fold_word(per[1]), NO_UNIT) if per else NO_UNIT


def with_its_unit(text: str, start: int, end: int) -> str:
    """The number as it is written, with the currency before it or the word after it."""
    if unit_before(text, start) and (before := _UNIT_BEFORE.search(text, max(0, start - 8), start)):
        return text[before.start() : end]
    after = _WORDS_AFTER.match(text, end)
    return text[start : min(after.end(1), end + 12)].rstrip(f".{APOSTROPHES}") if after else text[start:end]


def word_after(text: str, end: int) -> str:
    """The folded word that directly follows this position, or an empty string."""
    return fold_word(word[1]) if (word := _NEXT_WORD.match(text, end)) else ""


def unit_after(text: str, end: int) -> frozenset[str]:
    """What the words after a number may stand for. One word may come between, as in "30 working days"."""
    match = _WORDS_AFTER.match(text, end)
    if not match or (match[0].startswith(".") and text[end - 1].isdigit()):
        return NO_UNIT
    words, known = [fold_word(word) for word in match.groups() if word], units()
    first = words[0]
    if UNSPACED_CHARACTER.search(first):
        return next((known[first[:n]] for n in range(len(first), 0, -1) if first[:n] in known), NO_UNIT)
    phrases = [" ".join(words[:count]) for count in (3, 2, 1)] + [first.partition("/")[0]]
    if (
        len(words) > 1
        and first.isalpha()
        and (first not in _ORDINARY_WORDS or first in ("de", "of"))
        and len(words[1]) > 2
    ):
        phrases.append(words[1])
        if words[1] in _KINDS_OF_DAY:  # as in "30 full calendar days"
            phrases += words[2:]
    for phrase in phrases:
        if (phrase := phrase.rstrip(".'")) in known and phrase not in _ORDINARY_WORDS:
            return known[phrase]
    # CLDR lacks most inflected forms, such as "Tagen" or "günde", so try the word without its ending.
    stems = (first.rstrip(".'")[:-cut] for cut in (1, 2, 3) if len(first) - cut >= 3 + first.isascii())
    return next((known[stem] for stem in stems if stem in known and not is_money(known[stem])), NO_UNIT)
