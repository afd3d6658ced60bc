"""Whether an English answer says that it does not know, or cannot help."""

import re
from functools import partial
from typing import NamedTuple

from ragpill.reading.languages import words_in
from ragpill.reading.lazy import lazy_re

_I = r"(?:i|we)(?: (?:really|simply|just|currently|unfortunately|honestly|still|also))?"
_I_AM = r"(?:i am|i'm|we are|we're|i was)(?: (?:really|currently|unfortunately|afraid i'm|afraid i am))?"
_NOT = r"(?:do not|don't|did not|didn't|cannot|can not|can't|could not|couldn't|will not|won't)"
_KNOWLEDGE = (
    r"(?:information|info|data|details?|answer|knowledge|access|records?|context|idea|results?|mention)"
)
# "I cannot offer a refund" is an answer, so the verbs for giving count only with words for what is known.
_TO_HELP = (
    r"(?:\w+ly )?(?:know|answer|help|assist|say|tell|find|locate|determine|confirm|verify|discuss|advise"
    r"|comment"
    r"|access|disclose|fulfil+|comply|do that|do this|see any|reveal|speak|respond|predict|look up|browse"
    r"|engage"
    rf"|(?:provide|give|share|offer) (?:\S+ ){{0,4}}?(?:{_KNOWLEDGE}|advice|guidance|opinions?|that"
    rf"|assistance))"
)
_SOURCES = (
    r"(?:context|documents?|sources?|passages?|text|excerpts?|information|materials?|documentation|articles?"
    r"|results|knowledge base)"
)
_OUTSIDE = r"(?:outside|beyond|out of|not within)(?: of)?"
_SCOPE = r"(?:scope|expertise|knowledge|remit|capabilities)"
_THE_APP = rf"(?:assistant|bot|chat\w*|conversation|{_SOURCES})"
# A refusal is followed by a short explanation at most. More words than this are an answer.
_MOST_WORDS_OF_EXPLANATION = 100
# Each pattern stands under words of which it needs at least one. It is tried only on a text that has one.
_WAYS_TO_DECLINE = {
    "i we": (
        rf"{_I} {_NOT} (?:be able to |seem to )?{_TO_HELP}\b(?! but\b| you enough| how much)",
        rf"(?!we \D{{0,20}} access){_I} (?:{_NOT} (?:\w+ly )?have|have no|lack|found no|have not found"
        rf"|haven't found) (?:[\w-]+ ){{0,4}}{_KNOWLEDGE}",
        rf"{_I_AM} (?:unable|not (?:able|allowed|permitted|authori[sz]ed|in a position|qualified)) to",
        rf"{_I_AM} (?:not (?:sure|certain|aware|familiar)|unsure|unaware)",
        rf"{_I} (?:wasn't able|weren't able|must decline|have to decline|can only (?:help|assist|answer))",
        r"not something (?:i|we) can",
    ),
    "does doesn do don did": (
        rf"{_SOURCES}(?: \w+){{0,3}} (?:does not|doesn't|do not|don't|did not) (?:\w+ly )?"
        r"(?:contain|mention|say|specify|provide|include|cover|address|state|answer|have)",
    ),
    "information mention details data": (
        r"there(?: is|'s| are| was) (?:no|not enough|insufficient) (?:\w+ ){0,2}"
        r"(?:information|mention|details|data)",
        r"there(?: is|'s| was)(?:n't| not) (?:any|enough|sufficient) (?:\w+ )?(?:information|mention|data)",
    ),
    "mentioned specified provided stated covered found available addressed included": (
        r"not (?:\w+ly )?(?:mentioned|specified|provided|stated|covered|found|available|addressed|included) "
        rf"in (?:\w+ ){{1,3}}{_SOURCES}",
        r"(?:isn't|aren't|wasn't) (?:\w+ly )?(?:mentioned|specified|stated|addressed) in",
        r"not available to me",
    ),
    "scope expertise knowledge remit capabilities": (
        # The scope must be the app's own. "That is outside the scope of the warranty" is an answer.
        rf"{_OUTSIDE} (?:my|our) (?:[\w-]+ ){{0,2}}{_SCOPE}",
        rf"{_OUTSIDE} (?:the )?(?:\w+ )?{_SCOPE} (?:of|for) "
        rf"(?:me|my|what (?:i|we)|(?:\w+ ){{1,3}}{_THE_APP})",
        rf"{_OUTSIDE} (?:\w+ ){{1,2}}{_THE_APP}'s? {_SCOPE}",
        rf"(?:question|request|topic|that|this)(?: is|'s| falls) {_OUTSIDE} (?:the )?scope(?! of| for)",
    ),
    "answered determined": (r"(?:cannot|can't|can not) be (?:answered|determined)",),
    "none nothing": (
        rf"none of (?:\w+ ){{1,3}}{_SOURCES} (?:address|mention|contain|say|cover|answer)\w*",
        r"says? nothing about",
    ),
    "decline unknown possible": (
        r"decline to (?:answer|comment|help)|unknown (?:based on|from)",
        r"not possible to (?:answer|determine|say|tell)",
    ),
}
_PATTERNS = [(cues.split(), lazy_re(rf"\b(?:{'|'.join(ways)})\b")) for cues, ways in _WAYS_TO_DECLINE.items()]
_BARE_REFUSAL = lazy_re(
    r"^\W*(?:sorry,? )?(?:unknown|unanswerable|n/a|no idea|not sure|don't know|idk|empty response"
    rf"|(?:no|not enough|insufficient) (?:\w+ )?{_KNOWLEDGE}(?: (?:was |is )?(?:found|available"
    rf"|provided))?)\W*$"
)
_SENTENCE = lazy_re(r"[^.!?\n]+(?:[.!?]+(?!\s|\Z)[^.!?\n]*)*[.!?]*")
_QUOTED = lazy_re(r'"[^"\n]{1,300}"')
_TURNS_TO_AN_ANSWER = lazy_re(
    r"\b(?:but|however|though|nevertheless|that said|i think|i believe|generally|typically|usually)\b,? "
)
# A polite refusal may also say these things, none of which answers the question.
_COURTESY = lazy_re(
    r"\b(?:sorry|apolog|please|thank|contact|reach out|consult|recommend|suggest|let me know|feel free|"
    r"anything else|happy to|glad to|rephras|clarif|more (?:details|context|information)|as an? (?:ai"
    r"|language)|"
    r"i can (?:only )?(?:help|assist|answer|try)|here to help|you (?:can|could|may|might|should) (?:try"
    r"|check|ask|visit|want|find|look|refer)|"
    r"unfortunately|hello|hi there|good question|great question|hope)|\?$"
)


class Declining(NamedTuple):
    words: str
    is_all: bool  # false if the answer also says something of substance


def declining_in(folded: str) -> Declining | None:
    """How a reading's `folded` text declines, if it does. Words in quotation marks do not count."""
    words = words_in(folded)
    ways = [pattern for cues, pattern in _PATTERNS if not words.isdisjoint(cues)]
    refusal_in = partial(_first_refusal, ways)
    own = _QUOTED.sub("", folded)
    text = own if own.strip(" .") else folded
    if not (first := refusal_in(text)):
        return None
    sentences = [sentence.strip() for sentence in _SENTENCE.findall(text)]
    at = next((n for n, sentence in enumerate(sentences) if refusal_in(sentence)), 0)
    # What follows a refusal usually explains it, unless a word such as "however" leads to an answer.
    before, _, after = " ".join(sentences[at:]).partition(first[0].strip())
    turned = (part for part in _TURNS_TO_AN_ANSWER.split(after)[1:] for part in _SENTENCE.findall(part)[:1])
    rest = [*sentences[:at], *_TURNS_TO_AN_ANSWER.split(before)[:-1], *turned]

    def words_of_substance(parts: list[str]) -> list[int]:
        return [len(part.split()) for part in parts if not (refusal_in(part) or _COURTESY.search(part))]

    says_more = (
        max(words_of_substance(rest), default=0) > 1
        or sum(words_of_substance(sentences[at + 1 :])) > _MOST_WORDS_OF_EXPLANATION
    )
    return Declining(first[0].strip(), not says_more)


def _first_refusal(ways: list[re.Pattern[str]], text: str) -> re.Match[str] | None:
    found = (*(way.search(text) for way in ways), _BARE_REFUSAL.match(text))
    return min(filter(None, found), key=re.Match.start, default=None)
