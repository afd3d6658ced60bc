"""Signs that are a part of a name, as in O-, BBB+, A* and C#."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from ragpill.evaluators.built_in import quoted
from ragpill.evaluators.correct.findings import Match, Spelling, held_to_its_spelling
from ragpill.reading.characters import UNSPACED
from ragpill.reading.lazy import lazy_re

_LETTER_OR_DIGIT = rf"[^\W_{UNSPACED}]"
_WORD = lazy_re(rf"\d+(?:[.,]\d+)+|{_LETTER_OR_DIGIT}+")
# Grades, blood types, ratings, elements and markers look like this, and often have a sign.
_CODE = lazy_re(r"[A-Z][A-Za-z]?|([A-Z])\1\1|[A-Z][A-Za-z]{0,3}\d+")
# "plus" is a sign in "an A plus grade", and not in "vitamin C plus zinc".
_ENDS_THE_NAME = r"\b(?! (?!(?:is|was|and|or|in|on|for|by|from|grade|rating|blood|major|minor)\b)\w)"
_RHESUS = r"[ -]?\(?(?:rh(?:esus| ?d|\(d\))?[ -]?)?"
_SIGNS = {
    "++": r"\+\+(?!\+)|[ -]plus[ -]plus\b",
    "+++": r"\+\+\+",
    "+": rf"\+(?!{_LETTER_OR_DIGIT})|{_RHESUS}(?:pos(?:itive?|itif|itiv[oa])?\b|\+ve\b|\+(?=[.,;)]|\Z))"
    rf"|-plus\b| plus{_ENDS_THE_NAME}",
    "-": rf"[-−–](?![-–]|{_LETTER_OR_DIGIT})|{_RHESUS}(?:n[eé]g(?:ative?|atif|ativ[oa])?\b|-ve\b"
    rf"|[-−](?=[.,;)]|\Z))|-minus\b| minus{_ENDS_THE_NAME}",
    "#": rf"[#♯]|-sharp\b| sharp{_ENDS_THE_NAME}",
    "♭": rf"♭|-flat\b| flat{_ENDS_THE_NAME}",
    "*": rf"\*(?!\*|{_LETTER_OR_DIGIT})|-star\b| star{_ENDS_THE_NAME}",
}
_SIGN = lazy_re("|".join(f"({pattern})" for pattern in _SIGNS.values()), re.IGNORECASE)
_OR_MORE = lazy_re(
    r"\+(?! ?\d)|(?: \w+| years of age| years old)? (?:or|and) (?:more|older|over|above|up|higher"
    r"|later|newer)\b|[ -]plus\b(?! \d)",
    re.IGNORECASE,
)
_AT_LEAST = lazy_re(r"(?:\b(?:at least|from|minimum(?: \w+)? (?:of|is)) |(?:≥|>=) ?)\W?\Z", re.IGNORECASE)
_ASKS_FOR_A_MINIMUM = lazy_re(r"\b(?:minimum|at least|need\w*|requir\w+|must|from wh)", re.IGNORECASE)
_STARTS_A_SENTENCE = lazy_re(r"(?:\A|[.!?\n])\W*\Z")
_AFTER_AN_ARTICLE = lazy_re(
    r"(?: positive| negative)? (?!(?:is|was|and|or|blood|positive|negative|plus|minus|star|Rh)\b)\w"
)


class _Name(NamedTuple):
    """A word, the sign that follows it if there is one, and where the two stand."""

    word: str
    sign: str
    start: int
    end: int


def _is_a_number(word: str) -> bool:
    return word[0].isdigit() and word[-1].isdigit()


def _name_at(word: re.Match[str], *, expects_a_sign: bool = False) -> _Name:
    """Reads the sign after a word. After an ordinary word, a dash is punctuation and a star a footnote."""
    text, (start, end) = word.string, word.span()
    if _is_a_number(word[0]):
        more = _OR_MORE.match(text, end)
        if more and (expects_a_sign or more[0] == "+"):
            return _Name(word[0], "+", start, more.end())
        is_a_minimum = expects_a_sign and _AT_LEAST.search(text, max(0, start - 24), start)
        return _Name(word[0], "+" if is_a_minimum else "", start, end)
    if found := _SIGN.match(text, end):
        sign = list(_SIGNS)[(found.lastindex or 1) - 1]
        is_a_symbol = found[0] == sign and sign in ("+", "++", "#")
        may_be_a_surname = found[0].lower() in (" sharp", " flat", " star") and len(word[0]) > 1
        if not may_be_a_surname and (expects_a_sign or is_a_symbol or _CODE.fullmatch(word[0])):
            return _Name(word[0], sign, start, found.end())
    return _Name(word[0], "", start, end)


@lru_cache(maxsize=64)
def _names_in(reference: str) -> tuple[_Name, ...]:
    """The words of a reference. One in capitals, such as HIV, or one that stands alone may have any sign."""
    names = []
    for word in _WORD.finditer(reference):
        is_short = word.start() == 0 and len(word[0]) <= 2 and len(reference) <= 3 and word[0].isalpha()
        name = _name_at(word, expects_a_sign=word[0].isupper() or is_short)
        if not _is_an_article(name, reference):
            names.append(name)
    return tuple(names)


def _is_an_article(name: _Name, text: str) -> bool:
    if name.word not in ("a", "A") or not _AFTER_AN_ARTICLE.match(text, name.start + 1):
        return False
    return name.word == "a" or bool(_STARTS_A_SENTENCE.search(text[max(0, name.start - 9) : name.start]))


def _places_of(wanted: _Name, text: str) -> Iterator[_Name]:
    """Each place of the word in a text, with whatever sign it has there."""
    for word in _WORD.finditer(text):
        if word[0].lower() == wanted.word.lower():
            name = _name_at(word, expects_a_sign=bool(wanted.sign))
            if not _is_an_article(name, text):
                yield name


def with_signs_as_in(answer: str, reference: str) -> str:
    """The reference with its signs written in the answer's way, so that "O negative" is found in "O-"."""
    for wanted in reversed(_names_in(reference)):
        if wanted.sign and not _is_a_number(wanted.word):
            same = (name for name in _places_of(wanted, answer) if name.sign == wanted.sign)
            if given := next(same, None):
                sign = answer[given.start + len(given.word) : given.end]
                reference = reference[: wanted.start] + wanted.word + sign + reference[wanted.end :]
    return reference


def held_to_its_signs(match: Match, reference: str, answer: str, question: str) -> Match:
    """Takes back a match whose words the answer has only with other signs than the reference has."""
    names, has_a_symbol = _names_in(reference), "+" in answer or "#" in answer
    for wanted in names:
        if not match.holds or not (wanted.sign or has_a_symbol or _CODE.fullmatch(wanted.word)):
            continue
        if not wanted.sign and _is_a_number(wanted.word) and _ASKS_FOR_A_MINIMUM.search(question):
            continue  # "18+" gives the minimum age 18.
        signs = {name.sign for name in names if name.word == wanted.word}  # as in "A+ and A-"
        given = [
            Spelling(name.start, name.end, name.sign == wanted.sign, _is_another(wanted.sign, name.sign))
            for name in _places_of(wanted, answer)
            if name.sign == wanted.sign or name.sign not in signs
        ]
        is_asked = any(name.sign == wanted.sign for name in _places_of(wanted, question))
        if given or (wanted.sign and not is_asked):
            written = reference[wanted.start : wanted.end]
            match = held_to_its_spelling(match, written, given, answer, question)
        if match.holds and wanted.sign and len(names) == 1 and (same := [g for g in given if g.is_same]):
            match = match._replace(reason=f"found {quoted(answer[same[0].start : same[0].end])}")
    return match


def _is_another(wanted: str, given: str) -> bool:
    """Whether the signs surely make two names. A+ is not the grade A, but it is of the blood group A."""
    return wanted != given and (bool(wanted and given) or wanted + given in ("++", "#", "♭"))
