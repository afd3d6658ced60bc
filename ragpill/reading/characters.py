"""One form for characters that a reader takes to be the same."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache

from ragpill.reading.lazy import lazy_re, lazy_regex
from ragpill.reading.scanning import cached_by_word, non_ascii
from ragpill.reading.views import Edit, View

SPACES = "\u00a0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a\u202f\u205f\u3000"
APOSTROPHES = "’‘ʼ‛′＇"
HYPHENS = "‐‑"
DASHES = "‒–—―−﹣－"
DOUBLE_QUOTES = "“”„‟«»″"
# Signs that are no part of the word for a unit or a scale, though they may follow it with no space.
ENDS_A_WORD = rf""",;:!?()\[\]{{}}<>|"*=+&`\-‒–—―{DOUBLE_QUOTES}‹›「」『』《》〈〉【】〔〕、。،؛؟।"""
# Scripts that put no spaces between words, or that attach particles to them.
UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u3007\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
UNSPACED_CHARACTER = lazy_re(f"[{UNSPACED}]")
WORD = lazy_regex(r"[\p{L}\p{M}]+")
FRACTION_SLASH = "\u2044"

# A run includes the ASCII character before it, since a combining mark may belong to that.
_NOT_ASCII = lazy_re(r"[\x00-\x7f]?[^\x00-\x7f]+")
_GRAPHEME = lazy_regex(r"\X")
_INVISIBLE = lazy_regex(r"\p{Default_Ignorable_Code_Point}+")
_OTHER_DIGIT = lazy_re(r"[^\D0-9]")
# Unicode's compatibility forms would join these raised signs to the word or number before them.
_RAISED = lazy_re("[⁻⁺⁰¹²³⁴-⁹¼-¾⅐-⅞™℠](?:(?<=[⁻⁺⁰¹²³⁴-⁹])[⁰¹²³⁴-⁹]+|(?<![⁻⁺]))")
_BASE_OF_A_POWER = lazy_re(r"(?:(?<![\d.,])\d\d?|\))\Z")
_SHORT_UNIT = lazy_re(r"(?<![^\W\d])(?:[a-z]|[kcdm]m|ft|in|mi)\Z")
_SEPARATORS = {"٫": ".", "٬": ",", "٪": "%"}
_STRAIGHT_FORMS = {
    **dict.fromkeys(APOSTROPHES, "'"),
    **dict.fromkeys(DOUBLE_QUOTES + "「」『』", '"'),
    **dict.fromkeys(HYPHENS + "−", "-"),
    **dict.fromkeys("‒—―", "–"),
}
# Writers use either letter of each pair for the same word, or tell them apart only in lower case.
_EQUAL_LETTERS = dict(zip("ıёأإآٱیکάέήίόύώ", "iеاااايكαεηιουω", strict=True))
_OPTIONAL_MARKS = lazy_re("[\u064b-\u065f\u0670\u0640\u0591-\u05bd\u05bf-\u05c7\u0307](?<![^i]\u0307)")


def replace_each(text: str, replacements: dict[str, str]) -> str:
    # This is many times quicker than `str.translate` on long text that is not ASCII.
    for character, replacement in replacements.items():
        if character in text:
            text = text.replace(character, replacement)
    return text


def clean(view: View) -> View:
    """Unicode's compatibility forms, with ASCII digits and without invisible characters."""
    if view.text.isascii():
        return view
    if _RAISED.search(non_ascii(view.text)):
        view = view.replaced(_RAISED, _read_raised_sign)
    text = _cleaned(view.text)
    return view if text == view.text else View(text, view, lambda: _cleaning_edits(view.text, text))


def _read_raised_sign(match: re.Match[str]) -> str:
    plain, before = (
        unicodedata.normalize("NFKC", match[0]),
        match.string[max(0, match.start() - 4) : match.start()],
    )
    if match[0] in "™℠":
        return ""
    if FRACTION_SLASH in plain:
        return f" {plain}" if before[-1:].isdigit() else plain
    if _BASE_OF_A_POWER.search(before):
        return f"^{plain}"
    # After a unit, the digit is a power, as in m². Anywhere else it is a footnote's mark.
    return plain if _SHORT_UNIT.search(before) else f"[{plain}]"


def _cleaned(text: str) -> str:
    if _INVISIBLE.search(non_ascii(text)):
        text = _INVISIBLE.sub("", text)
    text = replace_each(unicodedata.normalize("NFKC", text), _SEPARATORS)
    digits = _OTHER_DIGIT.findall(non_ascii(text))
    return replace_each(text, {digit: str(unicodedata.digit(digit)) for digit in digits})


_cleaned_word = cached_by_word(_cleaned)


def _cleaning_edits(text: str, cleaned: str) -> Iterator[Edit]:
    changed = {old: new for old in set(non_ascii(text)) if (new := _cleaned_word(old)) != old}
    if all(len(new) == 1 for new in changed.values()) and replace_each(text, changed) == cleaned:
        # Each character was replaced by exactly one, so no position moved.
        return
    for run in _NOT_ASCII.finditer(text):
        if _cleaned_word(run[0]) != run[0]:
            for cluster in _GRAPHEME.finditer(text, run.start(), run.end()):
                if len(new := _cleaned_word(cluster[0])) != len(cluster[0]):
                    yield cluster.start(), cluster.end(), new


def fold(text: str, *, case_sensitive: bool = False) -> str:
    """The form in which texts are compared: no case, straight quotes, one hyphen and dash, single spaces."""
    return " ".join(_folded_characters(text, case_sensitive).split())


# Only words are cached, since whole texts seldom recur.
fold_word = cached_by_word(fold)


def _folded_characters(text: str, case_sensitive: bool) -> str:
    if text.isascii():
        return text if case_sensitive else text.lower()
    text = replace_each(text, _STRAIGHT_FORMS)
    return text if case_sensitive else _OPTIONAL_MARKS.sub("", replace_each(text.casefold(), _EQUAL_LETTERS))


def folded_view(view: View, *, case_sensitive: bool = False) -> View:
    text = _folded_characters(view.text, case_sensitive)

    def changed_lengths() -> Iterator[Edit]:
        for match in re.finditer(r"[iI]\u0307|[^\x00-\x7f]", view.text):
            if len(new := _folded_characters(match[0], case_sensitive)) != len(match[0]):
                yield match.start(), match.end(), new

    def closed_gaps() -> Iterator[Edit]:
        for gap in re.finditer(r"\s+", text):
            is_inside = gap.start() > 0 and gap.end() < len(text)
            if not is_inside or len(gap[0]) > 1:
                yield gap.start(), gap.end(), " " * is_inside

    return View(" ".join(text.split()), View(text, view, changed_lengths), closed_gaps)


@lru_cache(maxsize=4096)
def plain_form(text: str, case_sensitive: bool = False) -> str:
    """A cell's text in the form in which it is looked for."""
    return fold(clean(View(text)).text, case_sensitive=case_sensitive)
