"""Text as a reader compares it: apart from typography, spacing and emphasis."""

import re
import unicodedata
from collections.abc import Callable

SPACES = "\u00a0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a\u202f\u205f\u3000"
APOSTROPHES = "’‘ʼ‛′＇"
HYPHENS = "‐‑"
DASHES = "‒–—―−﹣－"
DOUBLE_QUOTES = "“”„‟«»″"
_INVISIBLE = "\u00ad\u200b\u2060\ufeff"

_EMPHASIS = re.compile(r"[*_`](?:(?<!\w.)[*_`]{0,3}(?=\S)|(?<=\S.)[*_`]{0,3}(?!\w))")
_FENCED = re.compile(
    r"^[ \t]*((`|~)\2{2,})[^`\n]*\n.*?(?:^[ \t]*\1\2*[ \t\r]*$|\Z)", re.MULTILINE | re.DOTALL
)
# Scripts that put no spaces between words, or that attach particles to them.
_UNSPACED = re.compile("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]")
_NUMBER_GOES_ON = re.compile(r"\d[.,]\d")


def replace_each(text: str, characters: str, replacement: str) -> str:
    # Many times quicker than `str.translate` on long text that is not ASCII.
    for character in characters:
        if character in text:
            text = text.replace(character, replacement)
    return text


def plain_typography(text: str) -> str:
    """With straight quotes and plain hyphens. Dashes are left to the caller."""
    if text.isascii():
        return text
    text = replace_each(unicodedata.normalize("NFC", text), _INVISIBLE, "")
    return replace_each(replace_each(replace_each(text, APOSTROPHES, "'"), DOUBLE_QUOTES, '"'), HYPHENS, "-")


def fold(text: str, *, case_sensitive: bool = False) -> str:
    if not text.isascii():
        text = replace_each(plain_typography(text), DASHES, "-")
    return " ".join((text if case_sensitive else text.casefold()).split())


def without_emphasis(text: str) -> str:
    return _EMPHASIS.sub("", text) if "*" in text or "_" in text or "`" in text else text


def without_code_fences(text: str) -> str:
    return _FENCED.sub("\n", text) if "```" in text or "~~~" in text else text


def splits_a_word(text: str, at: int) -> bool:
    """Whether a cut before `text[at]` goes through a word or a number."""
    if not 0 < at < len(text):
        return False
    before, after = text[at - 1], text[at]
    if _is_word_character(before) and _is_word_character(after):
        return not (_UNSPACED.match(before) or _UNSPACED.match(after))
    if before == "-" and after.isdigit():
        return at == 1 or text[at - 2] in " ("  # a minus sign
    if before == "n" and text.startswith("'t", at):
        return True
    return bool(
        _NUMBER_GOES_ON.match(text, at - 1) or (after.isdigit() and _NUMBER_GOES_ON.match(text, at - 2))
    )


def _is_word_character(character: str) -> bool:
    return character.isalnum() or unicodedata.category(character).startswith("M")


def find_whole(
    phrase: str, text: str, start: int = 0, splits: Callable[[str, int], bool] = splits_a_word
) -> int:
    """Like `str.find`, for places where the phrase cuts no word or number short."""
    at = text.find(phrase, start)
    while at >= 0 and (splits(text, at) or splits(text, at + len(phrase))):
        at = text.find(phrase, at + 1)
    return at
