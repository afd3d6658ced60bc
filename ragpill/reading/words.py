"""Counts words, also in scripts that put no spaces between them."""

from ragpill.reading.lazy import lazy_re

_NEEDS_A_DICTIONARY = lazy_re("[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff]")
_ONLY_MARKS = lazy_re(r"(?<!\S)[^\w\s]+(?!\S)")


def count_words(text: str) -> int:
    """A word stands between spaces, and has a letter or a digit. ICU splits scripts that use no spaces."""
    text = text.replace("—", " ")
    if text.isascii() or not _NEEDS_A_DICTIONARY.search(text):
        return len(text.split()) - len(_ONLY_MARKS.findall(text))
    from icu4py.breakers import WordBreaker  # loads ICU, which most runs never need

    words = (WordBreaker(run, "und") if _NEEDS_A_DICTIONARY.search(run) else [run] for run in text.split())
    return sum(any(map(str.isalnum, word)) for run in words for word in run)
