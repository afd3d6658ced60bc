"""Finds negations, and says whether one in a language other than English denies a mention."""

import re
from collections.abc import Iterator
from typing import Literal

from ragpill.reading import negation_words as lists
from ragpill.reading.characters import UNSPACED_CHARACTER, fold
from ragpill.reading.language_signs import likely_languages
from ragpill.reading.languages import COMMON_WORDS, words_in
from ragpill.reading.lazy import lazy_re
from ragpill.reading.word_patterns import any_entry, entries_of

Negated = Literal["denied", "perhaps denied"] | None

_MOST_WORDS_BETWEEN = 4
_MOST_WORDS_FOR_CERTAINTY = 3
# The negation belongs to a description, as in "productos no usados" and "prodotti non usati".
_DESCRIBES_A_NOUN = lazy_re(r"\w{2,}(?:[ai]d[oa]s|[aiu]ti)\b")
# A particle or a unit may stand between a word and its negation, as in "서울이 아닙니다".
_ONLY_AN_ENDING = lazy_re(r"\S{0,3} ?\Z")
_CLAUSE_MARK = lazy_re(r"[,:](?!\d)|[(、،؛।–]| - ")
# Such a word is a part of a name or a title, as the "Pas" of "le Pas de Calais" is.
_CAPITALISED_IN_MID_SENTENCE = lazy_re(r"(?<=\w )[A-Z][a-z]+\b")
_CLOSING_MARKS = "\"') "

_BEFORE = any_entry(*lists.BEFORE.values())
_AFTER = any_entry(*lists.AFTER.values())
_IS_NOT = any_entry(*lists.IS_NOT.values())
_CANCELLING, _TURN = any_entry(lists.CANCELLING), any_entry(lists.TURNS)
_NO_NEGATION = any_entry(lists.ONLY_LOOK_LIKE_ONE)
_ALL_LISTS = (lists.BEFORE, lists.AFTER, lists.ALSO_IN_QUOTES)
_ANY = any_entry(*(words for each in _ALL_LISTS for words in each.values()), "*n't")
_AMBIGUOUS = entries_of(lists.ALSO_OTHER_WORDS)
_ENTRIES = {
    language: entries_of(*(each.get(language, "") for each in _ALL_LISTS)) for language in COMMON_WORDS
}
# A text in plain ASCII needs one of these words to have a negation, which is quick to rule out.
_CUES = entries_of(*lists.BEFORE.values(), lists.AFTER["tr"], "falsch")
_NUMBER_SIGN = lazy_re(r"no\. ?\d")  # as in "Order No. 5"


def negations_in(folded: str, start: int, end: int, text: str) -> Iterator[re.Match[str]]:
    """The negations of any language in a span of `folded`. The whole `text` shows the language."""
    harmless = [found.span() for found in _NO_NEGATION.finditer(folded, max(0, start - 10), end + 10)]
    for found in _ANY.finditer(folded, start, end):
        is_harmless = any(first <= found.start() < last and last <= end for first, last in harmless)
        if not is_harmless and not _NUMBER_SIGN.match(folded, found.start()) and _is_meant(found[0], text):
            yield found


def is_english(negation: str) -> bool:
    return negation in _ENTRIES["en"] or negation.endswith("n't")


def negation_of(before: str, after: str, text: str) -> Negated:
    """Whether a sentence denies what stands between `before` and `after`. `text` shows the language."""
    around = f"{before} {after}"
    if around.isascii() and _CUES.isdisjoint(words_in(around.lower())):
        return None
    before = _CAPITALISED_IN_MID_SENTENCE.sub("x", before)
    before, after = _NO_NEGATION.sub("", fold(before)), _NO_NEGATION.sub("", fold(after))
    clause = _CLAUSE_MARK.split(before)[-1]
    for negation in reversed(list(_BEFORE.finditer(clause))):
        if (negated := _across(clause[negation.end() :].strip())) and _is_foreign(negation[0], text):
            return negated
    rest = after.lstrip(_CLOSING_MARKS)
    if (closing := _BEFORE.fullmatch(rest)) and _is_foreign(closing[0], text):  # as in "Berlin nicht"
        return "denied"
    if (is_not := _IS_NOT.match(rest)) and not _CANCELLING.match(rest[is_not.end() :].lstrip()):
        # The sentence may deny something else of it, as in "Warszawa nie jest duża".
        return "perhaps denied" if likely_languages(text) != {"en"} or not is_not[0].isascii() else None
    clause = _CLAUSE_MARK.split(rest)[0]
    if (last := _AFTER.search(clause)) and not _TURN.search(clause, 0, last.start()):
        return "denied" if _ONLY_AN_ENDING.match(clause[: last.start()]) else "perhaps denied"
    return None


def _across(between: str) -> Negated:
    """What a negation does to a mention that follows it after these words."""
    is_about_other_words = '"' in between[:-1] or _DESCRIBES_A_NOUN.match(between)
    if is_about_other_words or _CANCELLING.search(between) or _TURN.search(between, 1):
        return None
    distance = max(len(between.split()), len(UNSPACED_CHARACTER.findall(between)) // 2)
    if distance > _MOST_WORDS_BETWEEN:
        return None
    return "denied" if distance <= _MOST_WORDS_FOR_CERTAINTY else "perhaps denied"


def _is_foreign(word: str, text: str) -> bool:
    """Whether the word negates in a language other than English. English has rules of its own."""
    if word == "no":
        return "es" in likely_languages(text)
    return _is_meant(word, text)


def _is_meant(word: str, text: str) -> bool:
    """Whether the word is a negation in a language that the text may be in."""
    if not word.isascii() or " " in word or word.endswith("n't"):
        return True
    languages = likely_languages(text)
    if not languages or any(word in _ENTRIES[language] for language in languages):
        return True
    # One common word is too little to rule out the other languages.
    is_english = languages == {"en"} and len(text.split(maxsplit=4)) > 4
    return word not in _AMBIGUOUS and not is_english
