"""Finds a phrase in a text, however the text spaces, punctuates or spells the numbers in it."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import regex

from ragpill.reading import Reading
from ragpill.reading.characters import UNSPACED, UNSPACED_CHARACTER, clean, folded_view, plain_form
from ragpill.reading.edges import stands_whole
from ragpill.reading.languages import lexicon_for, may_be_a_number_word
from ragpill.reading.lazy import lazy_re, lazy_regex
from ragpill.reading.quantities import Quantity, quantities_in_digits, quantities_in_words
from ragpill.reading.striking import may_be_struck
from ragpill.reading.views import Found, Span, View

_MARKUP = lazy_re(r"[*_`<>\\|#~\[\]{}$&^™℠]")
_TOKEN = lazy_regex(rf"[{UNSPACED}]|[[\p{{L}}\p{{M}}]--[{UNSPACED}]]+|\d+(?:[.,:/]\d+)*|\S", regex.VERSION1)
# A writer may leave these out or add them without changing what a phrase says.
_OPTIONAL_MARKS = ".,;:!?\"'()-–、。¡¿"
# Those marks do matter in code, an address or a grade, such as x != y, --force, .NET, a.b@c.de or A-.
_MARKS_MATTER = lazy_re(r"[=@]|(?:^| )(?:-+|\.)[^\W\d]|\w-\Z|^\S*[^\W\d]{2}\.[^\W\d]{2}\S*\Z")
_INITIALS = lazy_re(r"(?:[A-Z]\.){2,}|(?:[A-Z]\.)+[A-Z]")
# A capital after such a word starts a new word, as in "byScript". After "Java" it does not.
_ENDS_IN_A_PLAIN_WORD = lazy_re(r"\b(?:[a-z]{2,}|The)\Z")
# A plural is allowed only on a longer word in lower case, since Williams is not William, and news is not new.
_MAY_BE_A_NOUN, _PLURAL_ENDING = lazy_re(r"(?:\b[a-z]| )[a-z]{4,}\Z"), lazy_re(r"s\b")
_HYPHENATED = lazy_re(r"\b[^\W\d]++(?:-[^\W\d]++)+")
# A phrase that looks like an address, a path, a file's name or markup is meant to be found in markup too.
_BELONGS_IN_MARKUP = lazy_re(r"[/\\@=<>\[\]`]|\w\.[^\W\d]{2}|\A[.#][^\W\d]|\A(?:https?|mailto|tel)(?::|\Z)")
# The number of a list item is markup, but a reader does see it.
_LIST_NUMBER = lazy_re(r"[\W_]*\d+[.)]\s[\W_]*")
_ANY_CITATIONS = r"(?:\[\d{1,3}\]){0,5}"


def find_phrase(
    phrase: str,
    reading: Reading,
    *,
    whole_words: bool = True,
    case_sensitive: bool = False,
    only_visible: bool = False,
) -> Found | None:
    """With `only_visible`, plain words do not count where markup hides them, as in a link's address.

    Nor does text that is struck out, unless the phrase itself has the marks for that.
    """
    if (restored := reading.restored) is None or may_be_struck(phrase):
        return _find(phrase, reading, whole_words, case_sensitive, only_visible)
    readings = [reading.standing] if only_visible else [reading.standing, restored, reading]
    found = (_find(phrase, each, whole_words, case_sensitive, only_visible) for each in readings)
    return next(filter(None, found), None)


def _find(
    phrase: str, reading: Reading, whole_words: bool, case_sensitive: bool, only_visible: bool
) -> Found | None:
    wanted = plain_form(phrase, case_sensitive)
    for view in _views(phrase, reading, case_sensitive):
        for start, end in _places(wanted, view.text, reading, phrase):
            is_plural = _PLURAL_ENDING.match(view.text, end) and _MAY_BE_A_NOUN.search(phrase)
            found = Found(view, start, end + bool(is_plural))
            if (
                "." not in found.text
                and _INITIALS.fullmatch(phrase)
                and not _is_in_upper_case(found, reading)
            ):
                continue  # "U.S." is "US", but not "us"
            if only_visible and _is_hidden(found, reading) and not _BELONGS_IN_MARKUP.search(phrase):
                continue
            if not whole_words or _stands_whole(found, reading, phrase[0].isupper()):
                return found
    return None


def _is_hidden(found: Found, reading: Reading) -> bool:
    if reading.is_plain or found.view is reading.folded or not reading.rendered.hidden:
        return False
    start, end = reading.rendered.source.span_from(reading.written, *found.place)
    text = reading.rendered.source.text
    return any(
        first <= start and end <= last and not _LIST_NUMBER.fullmatch(text, first, last)
        for first, last in reading.rendered.hidden
    )


def _is_in_upper_case(found: Found, reading: Reading) -> bool:
    return reading.written.text[slice(*found.place)].isupper()


def _stands_whole(found: Found, reading: Reading, is_a_name: bool) -> bool:
    def case_marks_a_word() -> bool:
        text, at = reading.written.text, found.place[0]
        return text[at : at + 1].isupper() and bool(_ENDS_IN_A_PLAIN_WORD.search(text, max(0, at - 20), at))

    return stands_whole(
        found.view.text,
        found.start,
        found.end,
        lambda: reading.lexicon,
        is_a_name=is_a_name,
        case_marks_a_word=case_marks_a_word,
    )


def _views(phrase: str, reading: Reading, case_sensitive: bool) -> Iterator[View]:
    yield folded_view(reading.shown, case_sensitive=True) if case_sensitive else reading.folded
    if reading.is_plain:
        return
    rendered = reading.rendered
    is_about_markup = rendered.view is not reading.written and _MARKUP.search(phrase)
    if is_about_markup:
        yield folded_view(clean(reading.written), case_sensitive=case_sensitive)
    elif rendered.hidden:
        yield folded_view(clean(rendered.hidden_view), case_sensitive=case_sensitive)


def _places(wanted: str, text: str, reading: Reading, typed: str) -> Iterator[Span]:
    at = text.find(wanted)
    while at >= 0:
        yield at, at + len(wanted)
        at = text.find(wanted, at + 1)
    tokens = _tokens(wanted, typed != typed.lower())
    if tokens and (parts := _pattern_parts(tokens, text, reading)):
        yield from (match.span() for match in re.finditer("".join(parts), text))


class _Token(NamedTuple):
    text: str
    gap: str  # a pattern for what may stand before it
    number: Quantity | None


@lru_cache(maxsize=4096)
def _tokens(phrase: str, is_a_name: bool) -> list[_Token]:
    """The phrase's words, numbers and signs. Empty if it can only be written in one way."""
    if _MARKS_MATTER.search(phrase):
        return []
    numbers = {quantity.start: quantity for quantity in _numbers_in(phrase)}
    tokens: list[_Token] = []
    done = 0
    for match in _TOKEN.finditer(phrase):
        number = numbers.get(match.start())
        if match.start() < done or (match[0] in _OPTIONAL_MARKS and not number):
            continue
        end = number.end if number else match.end()
        text = phrase[match.start() : end]
        gap = _gap(tokens[-1], phrase[done : match.start()], text, is_a_name) if tokens else ""
        tokens.append(_Token(text, gap, number))
        done = end
    if tokens[1:] and tokens[0].text == "the" and (tokens[2:] or (is_a_name and len(tokens[1].text) > 4)):
        # "The Beatles" are "Beatles", but "The Who" is not "who".
        tokens = [tokens[1]._replace(gap=""), *tokens[2:]]
    return tokens


def _numbers_in(phrase: str) -> Iterator[Quantity]:
    for quantity in quantities_in_digits(phrase, lambda: lexicon_for(phrase)):
        # Digits such as 007 are a code, and not the number 7.
        if not quantity.digits.startswith("0") or quantity.value < 1:
            yield quantity
    if any(map(may_be_a_number_word, phrase.replace("-", " ").split())) or not phrase.isascii():
        yield from quantities_in_words(phrase, lexicon_for(phrase))


def _gap(before: _Token, typed: str, after: str, is_a_name: bool) -> str:
    """Between two words there must be a break. Elsewhere, as in `5 mg` or `30 天`, a space is optional."""
    last, first = before.text[-1], after[0]
    marks = re.escape("".join(sorted(set(typed) - {" "})))
    if last.isdigit() and first.isdigit():
        return " ?(?:[-–]|to|and) ?" if typed.strip() in ("-", "–") else rf"[ ,{marks}]{{1,3}}"
    is_initial = len(before.text) <= 2 and last.isalpha() and (is_a_name or "." in typed)
    has_a_comma = is_a_name or last.isdigit() or first.isdigit()
    allowed = rf"[ \"()\-{marks}{'.' * is_initial}{',' * has_a_comma}{'–' * ('-' in typed)}]"
    is_between_words = (
        last.isalpha()
        and first.isalpha()
        and not (UNSPACED_CHARACTER.match(last) or UNSPACED_CHARACTER.match(first))
    )
    is_needed = is_between_words and " " in typed and not (is_initial and len(before.text) == len(after) == 1)
    return rf"{_ANY_CITATIONS}{allowed}{{{int(is_needed)},4}}"


def _pattern_parts(tokens: list[_Token], text: str, reading: Reading) -> list[str] | None:
    """The pieces of a pattern for the phrase, or `None` if the text lacks one of its words or numbers."""
    joined = text.replace("-", "")  # "e-mail" is "email"
    if not all(token.number or token.text in text or token.text in joined for token in tokens):
        return None
    parts: list[str] = []
    for token in tokens:
        forms = {token.text} if token.text in text else set()
        if not forms and not token.number and len(token.text) > 4:
            forms = {word for word in _HYPHENATED.findall(text) if word.replace("-", "") == token.text}
        if token.number:
            stated = (
                *quantities_in_digits(text, lambda: reading.lexicon),
                *quantities_in_words(text, reading.lexicon),
            )
            forms |= {
                text[q.start : q.end]
                for q in stated
                if q.value == token.number.value and _may_stand_for(q, token.number)
            }
        if not forms:
            return None
        parts += token.gap, f"(?:{'|'.join(map(re.escape, sorted(forms, key=len, reverse=True)))})"
    return parts


def _may_stand_for(found: Quantity, wanted: Quantity) -> bool:
    """Whether two equal numbers mean the same.

    $4.90 is $4.9, but version 3.10 is not 3.1, and 007 is not 7.
    """
    if not (found.digits and wanted.digits) or found.units or wanted.units:
        return True
    return not any(re.fullmatch(r"0\d+|\d+\.\d?0", quantity.digits) for quantity in (found, wanted))
