"""References that are yes or no."""

import re

from ragpill.evaluators.correct.findings import Match, asserted
from ragpill.evaluators.correct.likeness import is_same
from ragpill.evaluators.correct.mentions import Text
from ragpill.evaluators.correct.preambles import ends_of_preambles
from ragpill.evaluators.correct.word_lists import SMALL_WORDS
from ragpill.reading.characters import fold
from ragpill.reading.negations import is_english, negations_in
from ragpill.reading.stance import DENIAL, SENTENCE_BREAK

_YES_OR_NO = re.compile(
    r"\W*(?:(?:absolutely|certainly|of course|definitely|unfortunately|sadly),? not?"
    r"|(?P<yes>yes|yep|true|correct|ja|oui|sí|sim|(?:absolutely|definitely)(?=[.!,]))"
    r"|no|nope|false|incorrect|nein|non|não)\b"
    r"(?! (?:one|idea|longer|more|less|\w+ion|doubt|problem|worries|need))"
    r"(?! (?:relevant|matching|documents?|sources?|results?|data|context|answer)\b)",
    re.IGNORECASE,
)
# After a preamble, the word must stand alone. It does not in "Under the terms, no fee is due".
_STANDS_ALONE = re.compile(
    r"(?!\.\d) ?(?:[,.!;:\n—–(\[]|- |\Z)(?! ?(?:and|or) (?:yes|no)\b)| (?:I|you|we|it|they)\b", re.IGNORECASE
)
_TAKES_IT_BACK = re.compile(
    r"\b(?:but|however|actually|in fact|in practice)\b.*\b(?:yes|no|not|cannot|wrong|outdated|\w+n['’]t)\b",
    re.IGNORECASE | re.DOTALL,
)
_ONLY_FOR_ASKING = {"can", "could", "do", "does", "did", "will", "may", "i", "my", "me", "we", "there", "any"}


def yes_or_no(text: str, *, alone: bool = False) -> bool | None:
    """Whether a text begins with yes or with no. With `alone`, it must say nothing else."""
    match = _YES_OR_NO.match(text)
    if not match or (alone and text[match.end() :].strip(" .!")):
        return None
    return bool(match["yes"])


def match_yes_or_no(wanted: bool, answer: Text, question: Text) -> Match:
    text = answer.shown
    plain = None if re.match(r"\W*\w+ (?:and|or) (?:yes|no)\b", text, re.IGNORECASE) else yes_or_no(text)
    if plain is None and (word := _after_a_preamble(answer, question)):
        return _match_after_a_preamble(wanted, word)
    said = _implied(answer, question) if plain is None else plain
    if said is None:
        return Match(False, False, "the answer says no plain yes or no", True)
    if said != wanted:
        words = ("yes", "no") if said else ("no", "yes")
        return Match(False, plain is not None, "the answer is {}, not {}".format(*words))
    if plain is None:
        return Match(True, False, f"the answer {'affirms' if said else 'denies'} what was asked")
    return asserted(text, [(0, len(re.split(r"(?<=\w)\b", text, maxsplit=1)[0]))])


def _after_a_preamble(answer: Text, question: Text) -> re.Match[str] | None:
    for end in ends_of_preambles(answer.reading, question.shown):
        if (word := _YES_OR_NO.match(answer.shown, end)) and _STANDS_ALONE.match(answer.shown, word.end()):
            return word
    return None


def _match_after_a_preamble(wanted: bool, word: re.Match[str]) -> Match:
    """The answer may cite a source only to contradict it: "According to the FAQ, yes, but that is wrong"."""
    text, said = word.string, "yes" if word["yes"] else "no"
    if _TAKES_IT_BACK.search(text[word.end() : word.end() + 200]):
        return Match(False, False, f"the answer says {said}, but may take it back", True)
    if bool(word["yes"]) != wanted:
        return Match(False, True, f"the answer is {said}, not {'yes' if wanted else 'no'}")
    from_the_word = re.sub(r"\A\W+", "", text[word.start() :])
    return asserted(from_the_word, [(0, len(from_the_word) - len(text[word.end() :]))])


def _implied(answer: Text, question: Text) -> bool | None:
    """The yes or no that the first sentence implies, if it repeats all the question's words."""
    sentence = SENTENCE_BREAK.split(answer.shown, maxsplit=1)[0]
    said = [term for term in answer.terms.within(0, len(sentence)) if term.end <= len(sentence)]
    asked = [term for term in question.terms if term.word not in SMALL_WORDS | _ONLY_FOR_ASKING]
    is_open = re.search(
        r"\b(?:if|whether|unless|only|but|know|sure|depends|may|might)\b", sentence, re.IGNORECASE
    )
    if is_open or len(asked) < 2 or _has_a_negation(question.shown, question):
        return None
    found = [next((given for given in said if is_same(term, given)), None) for term in asked]
    if None in found:
        return None
    claim = sentence[: max(given.end for given in found if given)]
    if _has_a_negation(claim, answer) or re.search(r"\bno\b", claim, re.IGNORECASE):
        return False
    # Outside English, a negation often comes last, as in "Das Mittel hilft Kindern nicht".
    return None if _has_a_foreign_negation(sentence, answer) else True


def _has_a_negation(words: str, text: Text) -> bool:
    return bool(DENIAL.search(words)) or _has_a_foreign_negation(words, text)


def _has_a_foreign_negation(words: str, text: Text) -> bool:
    folded = fold(words)
    found = negations_in(folded, 0, len(folded), text.shown)
    return any(not is_english(negation[0]) for negation in found)
