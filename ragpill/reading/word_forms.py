"""One form for the spellings of a word, and one stem for its inflections."""

import re
import unicodedata
from collections.abc import Callable
from functools import cache

from Stemmer import Stemmer

from ragpill.reading.characters import fold_word
from ragpill.reading.lazy import lazy_re
from ragpill.reading.scanning import cached_by_word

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
_BRITISH_ENDING = lazy_re(r"(?<=\w{3})(?:our(?=s?$|ed$|ite)|(?<=[bt])re(?=s?$)|is(?=e[sd]?$|ation|ing$))")
_BRITISH_MEDICINE = lazy_re(r"ae(?=mi|mo|sth|di)|oe(?=dem|str|sop|a$)|(?<=sul)ph")
_AMERICAN = {"our": "or", "re": "er", "is": "iz", "ae": "e", "oe": "e", "ph": "f"}
_STEMMED = {
    **{"en": "english", "de": "german", "fr": "french", "es": "spanish", "pt": "portuguese", "it": "italian"},
    **{"nl": "dutch", "sv": "swedish", "da": "danish", "fi": "finnish", "ru": "russian", "tr": "turkish"},
}
# The other stemmers may also take off a prefix, such as the l' of French or the ge of Dutch.
_KEEP_THE_FIRST_LETTER = ("en", "de", "es", "pt", "sv", "da", "fi", "ru")
_ACCENT = lazy_re("[\u0300-\u036f]")


def plain_spelling(written: str, language: str) -> str:
    """The word without case, accents and a possessive ending. English is spelled in the American way."""
    word = fold_word(written).removesuffix("'s").replace(".", "")
    if not word.isascii():
        letters = unicodedata.normalize("NFKD", word).translate(_LETTERS_WITHOUT_A_BASE)
        # Only the accents of Latin, Greek and Cyrillic letters go. In other scripts, such marks are vowels.
        word = unicodedata.normalize("NFC", _ACCENT.sub("", letters))
    if language == "en":
        word = _BRITISH_MEDICINE.sub(_in_american, _SHORT_FORMS.get(word, word))
        word = _BRITISH_ENDING.sub(_in_american, word)
    return word


def _in_american(letters: re.Match[str]) -> str:
    return _AMERICAN[letters[0]]


def stem_keeps_first_letter(language: str) -> bool:
    return language in _KEEP_THE_FIRST_LETTER or language not in _STEMMED


def start_of_words_with(stem: str, language: str) -> str:
    """The letters with which a word must start if its stem starts like this one. It may be none."""
    if language == "en":
        return stem[:-2] or stem[:1]  # at most two letters are not the word's own, as from "dying" to "die"
    return stem[:1] if stem_keeps_first_letter(language) else ""


@cache
def stemmer_for(language: str) -> Callable[[str], str]:
    name = _STEMMED.get(language)
    # A stemmer keeps its state while it works, so threads must not share one.
    return cached_by_word(lambda word: Stemmer(name).stemWord(word) if name and len(word) < 40 else word)
