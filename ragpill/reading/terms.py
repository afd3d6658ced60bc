"""A text as a list of terms: words without their accents and endings, and numbers by their value."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Set
from dataclasses import dataclass
from decimal import Decimal
from functools import cache, cached_property, lru_cache
from itertools import chain

import regex

from ragpill.reading import Reading
from ragpill.reading.characters import UNSPACED, fold_word
from ragpill.reading.lazy import lazy_re, lazy_regex
from ragpill.reading.quantities import Quantity
from ragpill.reading.scanning import cached_by_word
from ragpill.reading.word_forms import (
    plain_spelling,
    start_of_words_with,
    stem_keeps_first_letter,
    stemmer_for,
)

# A capital after small letters starts a word, since copied text loses the spaces around bold words.
_TERM = lazy_regex(
    rf"[{UNSPACED}]|\b[ap]\.m\.|(?:\p{{Lu}}\.){{2,}}(?!\p{{Ll}})|(?:Ma?c|De|Di|Le"
    rf"|La)?\p{{Lu}}*[[\p{{L}}\p{{M}}]--[\p{{Lu}}{UNSPACED}]]+"
    r"(?:['’]\p{Ll}+)?(?:\+\+|#)?|\p{Lu}[\p{Lu}\p{M}]*(?:['’]s\b|\+\+|#)?|\d+(?:[.,]\d+)*|&",
    regex.VERSION1,
)
_ORDINAL_ENDING, _DECADE_ENDING = lazy_re(r"(?:st|nd|rd|th)\b"), lazy_re(r"['’]?s\b")
_YEARS_START = lazy_re(r"(?<!\d)(1\d|20)\d\d[-–/]\Z")
_FULL_HOUR = lazy_re(r"00(?<=\d:00)\b(?!:)")  # 5:00 PM is 5 PM
_ROMAN = lazy_re(r"(?=[IVXL])(?:XC|XL|L?X{0,3})(?:IX|IV|V?I{0,3})")
_NUMBERED = ("type", "stage", "phase", "class", "part", "grade")
_ROMAN_DIGITS = {"I": 1, "V": 5, "X": 10, "L": 50, "C": 100}
_ORDINAL_WORDS = (
    "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth fourteenth "
    "fifteenth sixteenth seventeenth eighteenth nineteenth twentieth"
)
ORDINALS = {word: n for n, word in enumerate(_ORDINAL_WORDS.split(), 1)} | {"thirtieth": 30}


@dataclass(slots=True)
class Term:
    """A word or a number. Its positions are in the reading's `shown` text."""

    start: int
    end: int
    word: str  # without case and accents
    language: str = ""  # empty for a number, which has no endings
    is_capital: bool = False
    value: Decimal | None = None
    # Only a number that counts or measures has a quantity. The VIII of Henry VIII has just a value.
    quantity: Quantity | None = None

    @property
    def stem(self) -> str:
        return stemmer_for(self.language)(self.word)

    def stem_may_start_with(self, letters: str) -> bool:
        """Stemming is slow, and this rules out most words without it."""
        return self.word.startswith(start_of_words_with(letters, self.language))


class _Word:
    """What is known of a written word wherever it stands."""

    __slots__ = ("initial", "may_have_a_value", "term", "written")

    def __init__(self, written: str, language: str) -> None:
        word = plain_spelling(written, language)
        self.written, self.initial = written, word[:1]
        self.term = Term(0, len(written), word, language, written[0].isupper())
        self.may_have_a_value = (
            written[0].isdigit() or word in ORDINALS or bool(_ROMAN.fullmatch(word.upper()))
        )

    def at(self, start: int) -> Term:
        term = self.term
        return Term(start, start + term.end, term.word, term.language, term.is_capital)


@cache
def _splitter_for(language: str) -> Callable[[str], tuple[_Word, ...]]:
    """Gives the words in a run of characters between spaces. Runs recur, and `_TERM` is slow."""
    word_for = cached_by_word(lambda written: _Word(written, language))
    return cached_by_word(lambda run: tuple(map(word_for, _TERM.findall(run))))


class Terms:
    """The terms of a text, in order.

    The rules look at only a few terms of a long text, so a `Term` is made when it is asked for. A search for
    a word that the text lacks is answered from its vocabulary, without reading its numbers.
    """

    def __init__(self, reading: Reading, language: str) -> None:
        self._reading, self._language = reading, language
        self._words = list(chain.from_iterable(map(_splitter_for(language), reading.shown.text.split())))
        self._vocabulary = set(self._words)

    @cached_property
    def _layout(self) -> "_Layout":
        return _Layout(self._reading, self._words)

    def __len__(self) -> int:
        return len(self._layout.starts)

    def __getitem__(self, index: int) -> Term:
        return self._layout.term_at(index)

    def __iter__(self) -> Iterator[Term]:
        return iter(self._all)

    @cached_property
    def _all(self) -> list[Term]:
        return list(map(self._layout.term_at, range(len(self))))

    def within(self, start: int, end: int) -> Iterator[Term]:
        """The terms that start in this span of the text."""
        starts = self._layout.starts
        return map(self._layout.term_at, range(bisect_left(starts, start), bisect_left(starts, end)))

    def numbers(self) -> Iterable[Term]:
        """The terms that may have a value. No other term has one."""
        return self._layout.numbers.values()

    def may_have(self, wanted: Term, test: Callable[[Term, Term], bool]) -> bool:
        """Whether a term may pass the test. If this is false, `places_of` would find nothing."""
        return wanted.value is not None or _has_a_digit(wanted.word) or bool(self._passing(wanted, test))

    def places_of(self, wanted: Term, test: Callable[[Term, Term], bool]) -> list[int]:
        """The indices of the terms that pass the test.

        The test may pass a plain word only if that shares its first letter or its stem with `wanted`.
        """
        return self._layout.places(self._passing(wanted, test), lambda number: test(wanted, number))

    def _passing(self, wanted: Term, test: Callable[[Term, Term], bool]) -> Set[_Word]:
        words: Iterable[_Word] = self._vocabulary
        if stem_keeps_first_letter(self._language):
            initial = wanted.word[:1]
            words = [word for word in words if word.initial == initial]
        return {word for word in words if test(wanted, word.term)}

    @cached_property
    def _spellings(self) -> set[str]:
        return {word.term.word for word in self._vocabulary}

    def may_have_word(self, word: str) -> bool:
        """Whether a term may have this as its `word`. If this is false, none has."""
        return word in self._spellings or _has_a_digit(word)

    def places_of_words(self, words: Set[str]) -> list[int]:
        """The indices of the terms whose `word` is one of these."""
        if not any(map(self.may_have_word, words)):
            return []
        plain = {word for word in self._vocabulary if word.term.word in words}
        return self._layout.places(plain, lambda number: number.word in words)


def _has_a_digit(word: str) -> bool:
    """Such a word may be missing from the vocabulary and still be a term's, as "80s" is that of "1980s"."""
    return not word.isalpha() and any(map(str.isdigit, word))


@lru_cache(maxsize=128)
def terms_of(reading: Reading, language: str | None = None) -> Terms:
    """The terms of a reading. Two texts that are to be compared must be given the same `language`."""
    return Terms(reading, language or "en")


class _Layout:
    """Where each term stands. A number's words and digits become one term, and citations are left out."""

    def __init__(self, reading: Reading, words: list[_Word]) -> None:
        self._text = text = reading.shown.text
        self._words: list[_Word | None] = []  # `None` stands for one of `numbers`
        self._made: dict[int, Term] = {}
        self.starts: list[int] = []
        self.numbers: dict[int, Term] = {}  # the terms that may have a value, by their index
        quantities = {
            number.end - len(text[number.start : number.end].lstrip("-−–$€£ ")): number
            for number in (*reading.numbers_in_words, *reading.numbers_in_digits)
        }
        skipped = {start + 1: end for start, end, _ in reading.citations if start}
        skipped |= {full.start(): full.end() for full in _FULL_HOUR.finditer(text)}
        end = done = 0
        for word in words:
            start = text.find(word.written, end)
            end = start + len(word.written)
            if start in skipped:
                done = max(done, skipped[start])
            if start < done:
                continue
            if word.may_have_a_value or start in quantities:
                done = self._add_a_number(word, start, quantities)
            else:
                self._words.append(word)
                self.starts.append(start)

    def _add_a_number(self, word: _Word, start: int, quantities: dict[int, Quantity]) -> int:
        """Adds the term for a word that may have a value, and returns where that term ends."""
        text, written, index = self._text, word.written, len(self.starts)
        is_in_digits = written[0].isdigit()
        term: Term | None
        if quantity := quantities.get(start) or (quantities.get(start - 1) if is_in_digits else None):
            term = _number(quantity, start, text)
        elif is_in_digits:
            term = Term(
                start, start + len(written), written, value=Decimal(written) if written.isdecimal() else None
            )
        else:
            term = _with_its_value(word.at(start), self.term_at(index - 1) if index else None, text)
        if term is None:
            return start + len(written)
        self._words.append(None)
        self.starts.append(start)
        self.numbers[index] = self._made[index] = term
        return term.end

    def term_at(self, index: int) -> Term:
        if index < 0:
            index += len(self.starts)
        if index not in self._made and (word := self._words[index]):
            self._made.setdefault(index, word.at(self.starts[index]))
        return self._made[index]

    def places(self, plain: Set[_Word], passes: Callable[[Term], bool]) -> list[int]:
        """The indices of these plain words, and of the numbers that pass."""
        places = [at for at, word in enumerate(self._words) if word in plain] if plain else []
        return sorted([*places, *(at for at, number in self.numbers.items() if passes(number))])


def _number(number: Quantity, start: int, text: str) -> Term:
    end, written = number.end, fold_word(text[start : number.end])
    if number.digits and (ending := _DECADE_ENDING.match(text, end)) and number.value % 10 == 0:
        decade = f"{number.value % 100 if number.value >= 1900 else number.value}s"
        return Term(start, ending.end(), decade)
    if (
        len(written) == 2
        and written.isdecimal()
        and (first := _YEARS_START.search(text, max(0, start - 5), start))
    ):  # the 45 of 1939-45 is 1945
        return Term(start, end, written, value=Decimal(first[1] + written))
    if number.digits and (ending := _ORDINAL_ENDING.match(text, end)):
        return Term(start, ending.end(), written, value=number.value)
    return Term(start, end, written, is_capital=text[start].isupper(), value=number.value, quantity=number)


def _with_its_value(term: Term, before: Term | None, text: str) -> Term | None:
    """Gives an ordinal or a Roman numeral its value. `None` if it became part of the term before it."""
    word, end = term.word, term.end
    previous = before if before and text[before.end : term.start] in (" ", "-") else None
    if word in ORDINALS:
        term.value = Decimal(ORDINALS[word])
        if previous and previous.value and previous.value % 10 == 0 and previous.word.isalpha():
            previous.value, previous.end, previous.quantity = previous.value + term.value, end, None
            return None  # as the "first" of "twenty-first" does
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
    return term
