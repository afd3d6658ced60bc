"""Whether an answer asserts what it mentions, or denies it, guesses it, or names it only in passing."""

import re
from typing import Literal

from ragpill.reading.language_signs import likely_languages
from ragpill.reading.lazy import lazy_re
from ragpill.reading.negations import negation_of
from ragpill.reading.views import Span

Stance = Literal["denied", "perhaps denied", "hedged", "named only in passing"] | None

_CHARACTERS_AROUND = 120
_MOST_WORDS_AFTER_A_DENIAL = 4


def _any_of(*patterns: str) -> re.Pattern[str]:
    return lazy_re("|".join(patterns), re.IGNORECASE)


# A full stop after an initial or a title ends no sentence.
SENTENCE_BREAK = lazy_re(r"(?<![A-Z])(?<!\b[DMSJ][rt])(?<!\bMrs)[.!?]\d*(?:\s|\Z)|[\n;。]")
_CLAUSE_BREAK = _any_of(
    r"[,:(—–]\s|\(|\s-\s",
    r"\b(?:but|however|although|though|while|whereas|because|since|until|before|except|unless|without)\b",
    r"\b(?:which|who|when|where|and (?:is|was|it|they|you|he|she)|so|sondern|aber|mais|pero|sino)\b",
)
DENIAL = _any_of(
    r"\b(?:not|never|neither|nor|no longer|cannot|rather than|instead of|as opposed to|unlike|other than)\b",
    r"\b(?:mis|wrongly |mistakenly |falsely |incorrectly )(?:taken|believed|thought|attributed|credited)\b",
    r"n['’]t\b|\b(?:no|non)(?= \Z)",
)
_CANCELS_A_DENIAL = _any_of(
    r" (?:only|just|merely|until|(?:more|less) than|later|longer|exceed|surpris|to be confused)"
)
_FILLER_WORDS = _any_of(r"\b(?:the|a|an|in|on|at|by|to|of|for|be|been|is|was|that|it|have|has)\b")
_IS = r"""["'”)]?,? (?:which )?(?:is|was|are|were|would be|does|did)"""
_DENIED_AFTERWARDS = _any_of(
    rf"{_IS} (?:wrong|incorrect|false|unlikely|ineffective|outdated|ruled out)",
    rf"{_IS} a (?:common )?(?:myth|misconception|mistake)",
    rf"{_IS}(?: not|n['’]t| no longer) (?:correct|right|true|it\b|the (?!only|first)|apply|valid)",
    r"\? No\b",
)
_HEDGE = _any_of(
    r"\b(?:maybe|perhaps|possibly|probably|whether|unsure|vielleicht|peut-être|quizás?|tal vez)\b",
    r"\b(?:might|(?-i:may)|could)(?: \w+ly)? (?:be|have been)\b(?! \w+ed\b| found| seen)",
    r"\b(?:I (?:guess|suppose)|my (?:best )?guess|not (?:entirely |quite )?(?:sure|certain))\b",
)
_HEDGED_AFTERWARDS = _any_of(
    r"\?",
    r".{0,30}?\bI(?:(?:'m|’m| am) not (?:\w+ )?(?:sure|certain)| (?:could|may|might) be wrong)",
    r",? (?:maybe|perhaps|possibly|I guess)\b[.?]?\s*\Z",
)
# An answer denies what others think, or what was once true, if its sentence goes on to correct that.
_OTHERS_VIEW = _any_of(
    r"\b(?:people|some|many|you) (?:\w+ )?(?:think|believe|assume|say|claim)\b",
    r"\b(?:used to be|expected|formerly|previously|originally)\b",
)
_CORRECTION = _any_of(r"[^.\n]{0,40}?\b(?:but|however|now)\b")
_IN_PASSING = _any_of(
    r"\b(?:(?:up|down) from|(?:higher|lower|better|worse|stricter) than|compared (?:with|to)|versus"
    r"|replac(?:ed|ing))"
    r" (?:the |an? )?\W?\Z",
    r", (?:the )?(?:son|daughter|father|mother|successor|predecessor) (?:of|to) (?:\w+ )?\Z",
    r"(?:https?://|www\.)\S*\Z",
)


def clause_around(text: str, start: int, end: int) -> Span:
    before = SENTENCE_BREAK.split(text[max(0, start - _CHARACTERS_AROUND) : start])[-1]
    after = SENTENCE_BREAK.split(text[end : end + _CHARACTERS_AROUND])[0]
    return start - len(_CLAUSE_BREAK.split(before)[-1]), end + len(_CLAUSE_BREAK.split(after)[0])


def stance_on(text: str, start: int, end: int) -> Stance:
    """The text's stance on this span, or `None` if it simply asserts it.

    In languages other than English, only the plain negations and a few words of doubt are known.
    """
    sentence = SENTENCE_BREAK.split(text[max(0, start - _CHARACTERS_AROUND) : start])[-1]
    clause = _CLAUSE_BREAK.split(sentence)[-1]
    if any(_denies(denial, clause, text) for denial in DENIAL.finditer(clause)):
        return "denied"
    if _DENIED_AFTERWARDS.match(text, end) or (_OTHERS_VIEW.search(clause) and _CORRECTION.match(text, end)):
        return "denied"
    after = SENTENCE_BREAK.split(text[end : end + _CHARACTERS_AROUND], maxsplit=1)[0]
    if negated := negation_of(sentence, after, text):
        return negated
    if not all(map(_is_in_a_title, _HEDGE.finditer(sentence))) or _HEDGED_AFTERWARDS.match(text, end):
        return "hedged"
    return "named only in passing" if _IN_PASSING.search(sentence) else None


def _denies(denial: re.Match[str], clause: str, text: str) -> bool:
    if denial[0].lower() == "no" and likely_languages(text) == {"pt"}:
        return False  # In Portuguese, "no" means "in the".
    between = clause[denial.end() :]
    if _is_in_a_title(denial) or re.search(r"[\"“”]", between[:-1]) or _CANCELS_A_DENIAL.match(between):
        return False
    return len(_FILLER_WORDS.sub("", between).split()) <= _MOST_WORDS_AFTER_A_DENIAL


def _is_in_a_title(word: re.Match[str]) -> bool:
    """Whether the word has a capital in mid-sentence, as the last one of "Call Me Maybe" has."""
    return word[0].istitle() and word.start() > 2
