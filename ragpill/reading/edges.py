"""Whether a phrase that was found stands whole, or is only part of a word, a compound or a number."""

import re
import unicodedata
from collections.abc import Callable

from ragpill.reading.characters import UNSPACED_CHARACTER
from ragpill.reading.languages import COMMON_WORDS, Lexicon, may_be_a_month, may_be_a_number_word
from ragpill.reading.lazy import lazy_re
from ragpill.reading.quantities import Quantity, quantities_in_digits, quantities_in_words
from ragpill.reading.units import unit_after, unit_before

# Arabic and Hebrew write "and", "in", "to" and "the" as part of the next word.
_PARTICLES_BEFORE = lazy_re(r"(?<!\w)(?:[وف]?[بكل]?(?:ال)?|[وف]?لل|ו?[ש]?[בהלכמ]?ה?)\Z")
_NEGATING_PREFIX = lazy_re(r"(?<!\w)(?:non|not|no|un|nicht|niet|não|не)-\Z")
# These prefixes change the meaning of the next word. A noun does not: an "admin-password" is a password.
_OTHER_PREFIX = lazy_re(r"(?<!\w)(?:\w|anti|co|de|ex|half|mis|post|pre|pseudo|quasi|re|semi|sub|vice)-\Z")
_IN_A_DATE = lazy_re(r"(?<![\d.])\d\d?\.\d\d?\.\d{4}\Z")
_ENDING_OF_ANOTHER_WORD = lazy_re(r"(?<=n)'t\b|(?<=\w)(?:\+\+|#(?!\w)|-(?:free|less|frei|vrij)\b)")
_ADDRESS_GOES_ON = lazy_re(r"[.-]\w")
_ORDINAL_ENDING = lazy_re(r"(?<=\d)(?:st|nd|rd|th)\b")
# Text copied from a page loses the look of its footnote marks, as in "sung by Lady Gaga1."
_FLATTENED_FOOTNOTE = lazy_re(r"[1-9]{1,4}(?!\w|[.,]\d)")
_ENDS_IN_A_DATE = lazy_re(r"([^\W\d]+)(?: \d\d?)?,? [12]\d{3}\Z")
# Copied text also loses the spaces around bold words, as in "opened in1980" and "by the actorLeo Howard".
_ENDS_IN_A_COMMON_WORD = lazy_re(rf"\b(?:{'|'.join(w for w in COMMON_WORDS['en'].split() if w[1:])})\Z")
_NEAR_A_NUMBER = 40


def stands_whole(
    text: str,
    start: int,
    end: int,
    lexicon: Callable[[], Lexicon],
    *,
    is_a_name: bool = False,
    case_marks_a_word: Callable[[], bool] = bool,
) -> bool:
    """Whether this span of a folded text cuts through no word, compound or number.

    A name stays whole after a prefix, as Paris does in "anti-Paris". `case_marks_a_word` says whether a
    capital letter starts a new word at the span's start.
    """
    has_a_footnote = _has_a_footnote(text, start, end)
    is_a_day = _ORDINAL_ENDING.match(text, end) and may_be_a_month(text[start:end].partition(" ")[0])
    may_run_on = has_a_footnote or is_a_day
    if _cuts_a_word(text, start, is_start=True):
        is_a_number = text[start].isdigit() and _ENDS_IN_A_COMMON_WORD.search(text, max(0, start - 6), start)
        if not is_a_number and not case_marks_a_word():
            return False
        # If a bold name lost the space before it, it has probably lost the one after it too.
        may_run_on = may_run_on or (" " in text[start:end] and text[end - 1 : end + 2].isalpha())
    if _cuts_a_word(text, end, is_start=False) and not may_run_on:
        return False
    found = text[start:end]
    if start > 1 and text[start - 1] == "-" and text[start - 2].isalpha() and found[0].isalpha():
        is_negated = _NEGATING_PREFIX.search(text, max(0, start - 7), start)
        if is_negated or (not is_a_name and _OTHER_PREFIX.search(text, max(0, start - 8), start)):
            return False
    if _ENDING_OF_ANOTHER_WORD.match(text, end):
        return False
    if "." in found and " " not in found and found[-1].isalpha() and _ADDRESS_GOES_ON.match(text, end):
        return False  # shop.com is only a part of shop.com.au
    return not _cuts_a_number(text[:end] if has_a_footnote else text, start, end, lexicon)


def _has_a_footnote(text: str, start: int, end: int) -> bool:
    if not _FLATTENED_FOOTNOTE.match(text, end):
        return False
    date = _ENDS_IN_A_DATE.search(text, max(start, end - 25), end)
    return may_be_a_month(date[1]) if date else end - start > 3 and text[end - 3 : end].isalpha()


def _cuts_a_word(text: str, at: int, *, is_start: bool) -> bool:
    if not 0 < at < len(text):
        return False
    before, after = text[at - 1], text[at]
    if not (_is_word_character(before) and _is_word_character(after)):
        return False
    if unicodedata.category(after).startswith("M"):
        return True
    if UNSPACED_CHARACTER.match(before) or UNSPACED_CHARACTER.match(after):
        return False
    if before.isdigit() != after.isdigit():  # a number and its unit are two words, even with no space
        if before.isdigit():
            return not unit_after(text[at - 1 : at + 12].partition(" ")[0], 1)
        if unit_before(text[max(0, at - 4) : at].upper(), min(at, 4)):
            return False
    particles = _PARTICLES_BEFORE.search(text, max(0, at - 4), at) if is_start else None
    return not (particles and particles[0])


def _is_word_character(character: str) -> bool:
    return character.isalnum() or unicodedata.category(character).startswith("M")


def _cuts_a_number(text: str, start: int, end: int, lexicon: Callable[[], Lexicon]) -> bool:
    words = text[start:end].replace("-", " ").split() or [""]
    in_digits = any(character.isdigit() for character in text[start : start + 4] + text[end - 1])
    in_words = (
        may_be_a_number_word(words[0]) or may_be_a_number_word(words[-1]) or not text[start:end].isascii()
    )
    if not in_digits and not in_words:
        return False
    offset = max(0, start - _NEAR_A_NUMBER)
    near, start, end = text[offset : end + _NEAR_A_NUMBER], start - offset, end - offset
    quantities = [
        *quantities_in_digits(near, lexicon),
        *(quantities_in_words(near, lexicon()) if in_words else ()),
    ]
    return any(_is_cut(quantity, near, start, end) for quantity in quantities) or _cuts_a_version(
        near, start, end
    )


def _is_cut(quantity: Quantity, text: str, start: int, end: int) -> bool:
    is_only_its_scale = quantity.digits and start > quantity.start and text[start].isalpha()
    return (
        quantity.start < start < quantity.end and not is_only_its_scale
    ) or quantity.start < end < quantity.end


def _cuts_a_version(text: str, start: int, end: int) -> bool:
    if end - start == 4 and _IN_A_DATE.search(text, 0, end):
        return False
    return bool(re.match(r"\d\.\d", text[max(0, start - 2) : start + 1]) and start >= 2) or bool(
        re.match(r"\d\.\d", text[end - 1 : end + 2])
    )
