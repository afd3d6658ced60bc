"""Makes patterns of word lists, for scripts with and without spaces between their words."""

import re

from ragpill.reading.characters import UNSPACED, UNSPACED_CHARACTER, fold
from ragpill.reading.lazy import lazy_re

# The vowel signs of Devanagari are no letters to `re`, so `\b` would fall inside a word.
_LETTER = rf"(?:[^\W{UNSPACED}]|[\u0900-\u0963])"


def entries_of(*lists: str) -> frozenset[str]:
    """The folded entries of word lists in which `_` stands for a space."""
    return frozenset(entry.replace("_", " ") for words in lists for entry in fold(words).split())


def any_entry(*lists: str) -> re.Pattern[str]:
    """Finds the entries in a folded text, as whole words if their script has spaces.

    In a list, `*` stands for any letters.
    """
    entries = sorted(entries_of(*lists), key=lambda entry: (-len(entry), entry))
    unspaced = [re.escape(entry) for entry in entries if UNSPACED_CHARACTER.match(entry)]
    spaced = [re.escape(entry) for entry in entries if not UNSPACED_CHARACTER.match(entry)]
    words = "|".join(spaced).replace(r"\*", f"{_LETTER}*")
    return lazy_re("|".join([f"(?<!{_LETTER})(?:{words})(?!{_LETTER})", *unspaced]))
