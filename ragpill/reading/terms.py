"""A text as a list of terms: words without their accents and endings, and numbers by their value."""

import re
import unicodedata
from dataclasses import dataclass
from decimal import Decimal
from functools import cache, lru_cache
from typing import Any

import regex
import snowballstemmer

from ragpill.reading import Reading
from ragpill.reading.characters import UNSPACED, fold_word
from ragpill.reading.citations import citations_in
from ragpill.reading.quantities import Quantity, quantities_in_digits, quantities_in_words

# A capital after small letters starts a word, since copied text loses the spaces around bold words.
_TERM = regex.compile(
    rf"[{UNSPACED}]|\b[ap]\.m\.|(?:\p{{Lu}}\.){{2,}}(?!\p{{Ll}})|(?:Ma?c|De|Di|Le"
    rf"|La)?\p{{Lu}}*[[\p{{L}}\p{{M}}]--[\p{{Lu}}{UNSPACED}]]+"
    r"(?:['’]\p{Ll}+)?(?:\+\+|#)?|\p{Lu}[\p{Lu}\p{M}]*(?:['’]s\b|\+\+|#)?|\d+(?:[.,]\d+)*|&",
    regex.VERSION1,
)
_ORDINAL_ENDING, _DECADE_ENDING = re.compile(r"(?:st|nd|rd|th)\b"), re.compile(r"['’]?s\b")
_YEARS_START = re.compile(r"(?<!\d)(1\d|20)\d\d[-–/]\Z")
_FULL_HOUR = re.compile(r"(?<=\d:)00\b(?!:)")  # 5:00 PM is 5 PM
_ROMAN = re.compile(r"(?=[IVXL])(?:XC|XL|L?X{0,3})(?:IX|IV|V?I{0,3})")
_NUMBERED = ("type", "stage", "phase", "class", "part", "grade")
_ROMAN_DIGITS = {"I": 1, "V": 5, "X": 10, "L": 50, "C": 100}
_ORDINAL_WORDS = (
    "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth fourteenth "
    "fifteenth sixteenth seventeenth eighteenth nineteenth twentieth"
)
ORDINALS = {word: n for n, word in enumerate(_ORDINAL_WORDS.split(), 1)} | {"thirtieth": 30}
_LETTERS_WITHOUT_A_BASE = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "æ": "ae", "œ": "oe", "ı": "i", "þ": "th"}
)
_SHORT_FORMS = {
    **{
        "st": "saint",
        "mt": "mount",
        "ft": "fort",
        "&": "and",
        "jr": "junior",
        "jnr": "junior",
        "sr": "senior",
    },
    **{"bce": "bc", "ce": "ad", "grey": "gray", "men": "man", "women": "woman", "children": "child"},
    **{
        "feet": "foot",
        "teeth": "tooth",
        "mice": "mouse",
        "geese": "goose",
        "wolves": "wolf",
        "leaves": "leaf",
    },
}
_BRITISH_ENDING = re.compile(r"(?<=\w{3})(?:our(?=s?$|ed$|ite)|(?<=[bt])re(?=s?$)|is(?=e[sd]?$|ation|ing$))")
_BRITISH_MEDICINE = re.compile(r"ae(?=mi|mo|sth|di)|oe(?=dem|str|sop|a$)|(?<=sul)ph")
_AMERICAN = {"our": "or", "re": "er", "is": "iz", "ae": "e", "oe": "e", "ph": "f"}
_STEMMED = {
    **{"en": "english", "de": "german", "fr": "french", "es": "spanish", "pt": "portuguese", "it": "italian"},
    **{"nl": "dutch", "sv": "swedish", "da": "danish", "fi": "finnish", "ru": "russian", "tr": "turkish"},
}


@dataclass(slots=True)
class Term:
    """Positions are in the reading's `shown` text."""

    start: int
    end: int
    word: str  # without case and accents
    stem: str
    is_capital: bool = False
    value: Decimal | None = None
    quantity: Quantity | None = None  # for a number that counts or measures, unlike the VIII of Henry VIII


def terms_of(reading: Reading, language: str | None = None) -> list[Term]:
    """Two texts that are to be compared must be given the same `language`."""
    text = reading.shown.text
    numbers = (
        *quantities_in_words(text, reading.lexicon),
        *quantities_in_digits(text, lambda: reading.lexicon),
    )
    by_start = {
        number.end - len(text[number.start : number.end].lstrip("-−–$€£ ")): number for number in numbers
    }
    skipped = {start + 1: end for start, end, _ in citations_in(text) if start}
    skipped |= {full.start(): full.end() for full in _FULL_HOUR.finditer(text)}
    terms: list[Term] = []
    done = 0
    for match in _TERM.finditer(text):
        start, end = match.span()
        done = max(done, skipped.get(start, 0))
        if start < done:
            continue
        if (
            number := by_start.get(start) or by_start.get(start - 1)
            if match[0][0].isdigit()
            else by_start.get(start)
        ):
            terms.append(_number(number, start, text))
        elif match[0][0].isdigit():
            value = Decimal(match[0]) if match[0].isdecimal() else None
            terms.append(Term(start, end, match[0], match[0], value=value))
        else:
            terms += _word(match[0], start, end, language, terms, text)
        done = terms[-1].end
    return terms


def _number(number: Quantity, start: int, text: str) -> Term:
    end, written = number.end, fold_word(text[start : number.end])
    if number.digits and (ending := _DECADE_ENDING.match(text, end)) and number.value % 10 == 0:
        decade = f"{number.value % 100 if number.value >= 1900 else number.value}s"
        return Term(start, ending.end(), decade, decade)
    if (
        len(written) == 2
        and written.isdecimal()
        and (first := _YEARS_START.search(text, max(0, start - 5), start))
    ):  # 1939-45
        return Term(start, end, written, written, value=Decimal(first[1] + written))
    if number.digits and (ending := _ORDINAL_ENDING.match(text, end)):
        return Term(start, ending.end(), written, written, value=number.value)
    return Term(start, end, written, written, text[start].isupper(), number.value, number)


def _word(
    written: str, start: int, end: int, language: str | None, before: list[Term], text: str
) -> list[Term]:
    word, stem = _forms(written, language)
    term = Term(start, end, word, stem, written[0].isupper())
    previous = before[-1] if before and text[before[-1].end : start] in (" ", "-") else None
    if word in ORDINALS:
        term.value = Decimal(ORDINALS[word])
        if previous and previous.value and previous.value % 10 == 0 and previous.word.isalpha():
            previous.value, previous.end, previous.quantity = previous.value + term.value, end, None
            return []  # twenty-first
    elif _ROMAN.fullmatch(numeral := word.upper()) and (
        term.is_capital or not (previous and previous.is_capital)
    ):
        # One letter is a numeral only after a name, and not where it is an initial or the pronoun.
        is_an_initial = re.match(r"\. [A-Z]", text[end : end + 3]) and numeral != "I"
        if len(numeral) > 1 or (
            previous
            and (previous.is_capital or previous.word in _NUMBERED)
            and numeral != "L"
            and not is_an_initial
        ):
            digits = [_ROMAN_DIGITS[letter] for letter in numeral]
            signed = (-d if d < after else d for d, after in zip(digits, [*digits[1:], 0], strict=True))
            term.value = Decimal(sum(signed))
    return [term]


@lru_cache(maxsize=65536)
def _forms(written: str, language: str | None) -> tuple[str, str]:
    word = re.sub(r"'s$|\.", "", fold_word(written))
    if not word.isascii():
        letters = unicodedata.normalize("NFKD", word).translate(_LETTERS_WITHOUT_A_BASE)
        # Only the accents of Latin, Greek and Cyrillic letters. In other scripts such marks are vowels.
        word = unicodedata.normalize("NFC", re.sub("[\u0300-\u036f]", "", letters))
    if language in ("en", None):
        word = _BRITISH_MEDICINE.sub(lambda letters: _AMERICAN[letters[0]], _SHORT_FORMS.get(word, word))
        word = _BRITISH_ENDING.sub(lambda ending: _AMERICAN[ending[0]], word)
    stemmer = _stemmer(language or "en")
    return word, stemmer(word) if stemmer and len(word) < 40 else word


@cache
def _stemmer(language: str) -> Any:
    # A stemmer keeps its state while it works, so threads must not share one.
    name = _STEMMED.get(language)
    return name and (lambda word: snowballstemmer.stemmer(name).stemWord(word))
