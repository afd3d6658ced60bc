"""What a short text shows of its language, where it has too few words for `lexicon_for` to be sure."""

from collections.abc import Set
from functools import lru_cache

from ragpill.reading import Reading, reading_of_cell
from ragpill.reading.characters import fold
from ragpill.reading.languages import COMMON_WORDS, words_in

_QUESTION_WORDS = {
    "en": "how what which when where who why many much does did",
    "de": "wie viel viele wieviel wieviele wann wo wer warum welche welcher welches gibt kann lange",
    "fr": "combien quel quelle quels quelles quand où qui pourquoi",
    "es": "cuánto cuánta cuántos cuántas cuál cuáles qué cuándo dónde quién cómo cuantos cuantas",
    "pt": "quanto quantos quantas qual quais quando onde quem",
    "it": "quanto quanta quanti quante qual quale quali quando chi cosa",
    "nl": "hoeveel hoe wat welke welk wanneer waar",
    "sv": "hur många mycket vad vilken vilket när vem",
    "da": "hvor mange meget hvad hvilken hvornår hvem",
    "nb": "hvor mange mye hva hvilken når hvem",
    "fi": "kuinka montako paljonko monta paljon mikä mitä milloin missä kuka",
    "pl": "ile ilu jak jaki jaka jakie kiedy gdzie kto czy",
    "cs": "kolik jak jaký jaká jaké kdy kde kdo",
    "ro": "cât câte câți când unde",
    "hu": "hány mennyi mennyibe mikor hol melyik",
    "tr": "kaç nedir nerede hangi nasıl kimdir",
    "id": "berapa apa kapan siapa bagaimana",
    "vi": "nhiêu gì đâu nào",
}
# These are among the common words of English, but are just as usual in the other language.
_SHARED_WITH_ENGLISH = {
    "de": "in an was will",
    "fr": "a on",
    "es": "a no",
    "it": "a i in no",
    "nl": "in of we was per",
    "sv": "i per",
    "da": "i per",
    "nb": "i per",
    "pl": "a",
    "cs": "i",
    "ro": "a",
    "id": "per",
}


def _word_sets(lists: dict[str, str]) -> dict[str, frozenset[str]]:
    return {language: frozenset(fold(lists.get(language, "")).split()) for language in COMMON_WORDS}


_COMMON, _ASKING, _SHARED = map(_word_sets, (COMMON_WORDS, _QUESTION_WORDS, _SHARED_WITH_ENGLISH))
_ANY_COMMON, _ANY_ASKING = (frozenset().union(*sets.values()) for sets in (_COMMON, _ASKING))


def _words_of(text: str) -> Set[str]:
    return words_in(fold(text[:2000]))


def likely_languages(text: str) -> set[str]:
    """The languages of the Latin script that have the most common words in the text. Several may tie."""
    words = _words_of(text)
    votes = {language: len(common & words) for language, common in _COMMON.items()}
    most = max(votes.values())
    return {language for language, count in votes.items() if count == most > 0}


@lru_cache(maxsize=64)
def language_of_question(question: str) -> str | None:
    """A question has few common words, so words such as "how" count too, and count double."""
    language = reading_of_cell(question).lexicon.language
    words = _words_of(question)
    if (language and language not in _COMMON) or _ANY_ASKING.isdisjoint(words):
        return language
    if language == "en" and _ANY_ASKING.intersection(words) <= _ASKING["en"]:
        return language
    return max(_COMMON, key=lambda name: len(_COMMON[name] & words) + 2 * len(_ASKING[name] & words))


def shows_its_language(answer: Reading, asked_in: str | None) -> bool:
    """Whether the answer has a sign of its language that the question's language does not explain."""
    language = answer.lexicon.language
    if language is None or language not in _COMMON:
        return language is not None
    if language == asked_in == "en":
        return True
    words = _ANY_COMMON.intersection(_words_of(answer.shown.text))
    if language != "en" and len(words) == 1 and len(min(words)) <= 2:
        return False  # It may be a unit: "W" and "ha" are also words of Polish and Italian.
    if asked_in == language or asked_in not in _COMMON:
        return True
    return not words <= _COMMON[asked_in] | _SHARED[asked_in]
