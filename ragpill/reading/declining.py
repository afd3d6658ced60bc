"""Whether an English answer says that it does not know, or cannot help."""

import re
from functools import partial
from typing import NamedTuple

from ragpill.reading.contractions import in_long_forms
from ragpill.reading.languages import words_in
from ragpill.reading.lazy import lazy_re

# The patterns are tried on a text whose contractions are written out, so they have only the long forms.
_I = r"(?:i|we)(?: (?:really|simply|just|currently|unfortunately|honestly|still|also))?"
_I_AM = r"(?:i am|we are|i was|we were)(?: (?:really|currently|unfortunately))?"
_NOT = r"(?:do|did|can|could|will) not"
_KNOWLEDGE = (
    r"(?:information|info|data|details?|answer|knowledge|access|records?|context|idea|results?|mention)"
)
# "I cannot offer a refund" is an answer, so the verbs for giving count only with words for what is known.
_TO_HELP = (
    r"(?:\w+ly )?(?:know|answer|help|assist|say|tell|find|locate|retrieve any|determine|confirm|verify"
    r"|discuss|advise|comment"
    r"|access|disclose|fulfil+|comply|do that|do this|see any|reveal|speak|respond|predict|look up|browse"
    r"|engage"
    rf"|(?:provide|give|share|offer) (?:\S+ ){{0,4}}?(?:{_KNOWLEDGE}|advice|guidance|opinions?|that"
    rf"|assistance))"
)
_SOURCES = (
    r"(?:context|documents?|sources?|passages?|text|excerpts?|information|materials?|documentation|articles?"
    r"|results|knowledge base)"
)
# Files and records are also what many answers are about, so they count only if they are the app's own.
_OWN_FILES = r"(?:(?:provided|uploaded|retrieved|attached) files?|files? (?:i|you shared))"
_FOUND_BY_A_SEARCH = rf"(?:{_SOURCES}|answers?|match(?:es)?|records?|data|details|mention|content)"
# Only a sentence that starts with it reports on a search. "If no results are found, ..." is an answer.
_OPENING = r"(?:^|(?<=[.!?] )|(?<=\n)|(?<=sorry, )|(?<=sorry, but )|(?<=unfortunately, )|(?<=afraid ))"
_ENDS = r"(?= ?(?:[.!,;\n]|\Z))"
_ENDS_OR_SAYS_WHERE = (
    r"(?= ?(?:[.!,;\n]|\Z)| (?:about|regarding|matching|that|to answer|(?:for|on) (?:your|this|that))\b"
    rf"|(?<=found) for\b| in (?:\w+ ){{1,3}}(?:{_SOURCES}|database|index))"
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
        rf"|have not got) (?:[\w-]+ ){{0,4}}{_KNOWLEDGE}",
        rf"{_I_AM} (?:unable|not (?:able|allowed|permitted|authori[sz]ed|in a position|qualified)) to",
        rf"{_I_AM} (?:not (?:sure|certain|aware|familiar)|unsure|unaware)",
        rf"{_I} (?:(?:was|were|have) not (?:been )?able|must decline|have to decline"
        r"|can only (?:help|assist|answer))",
        rf"{_I} (?:have|was|were) not (?:been )?(?:given|provided with) (?:\w+ ){{1,2}}{_KNOWLEDGE}",
        r"i have nothing (?:on|about)",
        r"not something (?:i|we) can",
    ),
    "does doesn do don did didn": (
        rf"{_SOURCES}(?:(?: \w+){{0,3}}| i have access to) "
        r"(?:does|do|did) not (?:\w+ly |(?:appear|seem) to )?"
        r"(?:contain|mention|say|specify|provide|give|include|cover|address|state|answer|have)",
    ),
    "information mention details data": (
        r"there (?:is|are|was) (?:no|not enough|insufficient) (?:\w+ ){0,2}"
        r"(?:information|mention|details|data)",
        r"there (?:is|are|was) not (?:any|enough|sufficient) (?:\w+ )?(?:information|mention|details|data)",
    ),
    "lack lacks no": (
        rf"{_SOURCES}(?: provided)? (?:lacks?|(?:contains?|has|have|gives?) no) (?:\w+ ){{0,2}}"
        r"(?:information|mention|details)",
    ),
    "no": (
        rf"{_OPENING}no (?:(?:relevant|matching|related|such|specific|suitable) )?{_FOUND_BY_A_SEARCH} "
        rf"(?:(?:was|were|is|are|could be|can be|ha(?:s|ve) been) )?(?:found|retrieved|available)"
        rf"{_ENDS_OR_SAYS_WHERE}",
    ),
    "not isn aren wasn": (
        rf"{_OPENING}(?:(?:th(?:is|at|e|ose)) )?(?:requested )?(?:answer|information|details?) "
        r"(?:(?:is|are|was) )?"
        rf"not (?:available|found|in (?:\w+ ){{1,3}}{_SOURCES}){_ENDS}",
    ),
    "find locate": (
        rf"{_OPENING}(?:unable to|could not|can not) (?:find|locate) (?:\w+ ){{0,2}}{_KNOWLEDGE}",
    ),
    "mention mentions": (rf"{_OPENING}no {_SOURCES} mentions? (?:this|that|it){_ENDS}",),
    "entry article": (r"knowledge base (?:has|contains) no (?:entry|article)",),
    "search query": (
        rf"{_OPENING}(?:your|my|the) (?:search|query) (?:(?:returned|found|yielded) no|did not "
        rf"(?:return|find|yield|match) any) (?:\w+ )?{_FOUND_BY_A_SEARCH}{_ENDS_OR_SAYS_WHERE}",
    ),
    "question query": (
        rf"there (?:is|are|were) (?:no|not any) (?:\w+ )?{_SOURCES} (?:\w+ ){{1,3}}your (?:question|query)",
    ),
    "insufficient enough": (
        rf"{_OPENING}(?:insufficient|not enough) {_KNOWLEDGE} to (?:answer|say|tell)",
        rf"{_SOURCES}(?: provided)? (?:is|are) (?:insufficient|not enough) to answer",
    ),
    "silent unclear clear": (
        rf"{_SOURCES}(?: provided)? (?:is|are) silent (?:on|about)",
        rf"it is (?:unclear|not clear) from (?:\w+ ){{1,3}}{_SOURCES}",
    ),
    "mentioned specified provided stated covered found available addressed included": (
        r"not (?:been )?(?:\w+ly )?"
        r"(?:mentioned|specified|provided|stated|covered|found|available|addressed|included) "
        rf"in (?:(?:\w+ ){{1,3}}{_SOURCES}|(?:\w+ ){{1,2}}{_OWN_FILES})",
        r"(?:is|are|was|were) not (?:\w+ly )?(?:mentioned|specified|stated|addressed) in",
        r"not available to me",
    ),
    "scope expertise knowledge remit capabilities": (
        # The scope must be the app's own. "That is outside the scope of the warranty" is an answer.
        rf"{_OUTSIDE} (?:my|our) (?:[\w-]+ ){{0,2}}{_SCOPE}",
        rf"{_OUTSIDE} (?:the )?(?:\w+ )?{_SCOPE} (?:of|for) "
        rf"(?:me|my|what (?:i|we)|(?:\w+ ){{1,3}}{_THE_APP})",
        rf"{_OUTSIDE} (?:\w+ ){{1,2}}{_THE_APP}'s? {_SCOPE}",
        rf"(?:question|request|topic|that|this)(?: is| falls) {_OUTSIDE} (?:the )?scope(?! of| for)",
    ),
    "answered determined": (r"can not be (?:answered|determined)",),
    "none nothing": (
        rf"none of (?:\w+ ){{1,3}}{_SOURCES} (?:address|mention|contain|say|cover|answer)\w*",
        rf"nothing in (?:\w+ ){{1,3}}{_SOURCES} (?:answers|addresses|mentions|covers|relates to)",
        rf"there is nothing in (?:\w+ ){{1,3}}{_SOURCES} (?:about|on|regarding)",
        r"says? nothing about",
    ),
    "decline unknown possible": (
        r"decline to (?:answer|comment|help)|unknown (?:based on|from)",
        r"not possible to (?:answer|determine|say|tell)",
    ),
}
_PATTERNS = [(cues.split(), lazy_re(rf"\b(?:{'|'.join(ways)})\b")) for cues, ways in _WAYS_TO_DECLINE.items()]
_BARE_REFUSAL = lazy_re(
    r"^\W*(?:sorry,? )?(?:unknown|unanswerable|n/a|no idea|not sure|do not know|idk|empty response"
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

# A refusal in words that no pattern knows nearly always opens with one of these.
_SIGN_OF_A_REFUSAL = lazy_re(
    r"n't\b|\b(?:no|not|cannot|none|nothing|never|neither|without|unable|unavailable|unclear|unknown|unsure"
    r"|unrelated|sorry|apolog\w+|unfortunately|afraid|regret|lack\w*|missing|insufficient|silent|empty|only"
    r"|outside|beyond|declin\w+|refus\w+|fail\w*|rather|zero)\b"
)
_WORDS_OF_AN_OPENING = 40


class Declining(NamedTuple):
    words: str
    is_all: bool  # false if the answer also says something of substance


def declining_in(folded: str) -> Declining | None:
    """How a reading's `folded` text declines, if it does. Words in quotation marks do not count."""
    words = words_in(folded)
    ways = [pattern for cues, pattern in _PATTERNS if not words.isdisjoint(cues)]
    refusal_in = partial(_first_refusal, ways)
    own = _QUOTED.sub("", folded)
    as_written = own if own.strip(" .") else folded
    written_out = in_long_forms(as_written)
    text = written_out.text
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
    start, end = written_out.span_in(None, *first.span())
    if as_written.startswith("n't", start):  # The match began at the "not" of a word such as "isn't".
        start = as_written.rfind(" ", 0, start) + 1
    return Declining(as_written[start:end].strip(), not says_more)


def may_decline(folded: str) -> bool:
    """Whether a text in which `declining_in` finds nothing could still be a refusal."""
    opening = folded.split(maxsplit=_WORDS_OF_AN_OPENING)[:_WORDS_OF_AN_OPENING]
    return bool(_SIGN_OF_A_REFUSAL.search(" ".join(opening)))


def _first_refusal(ways: list[re.Pattern[str]], text: str) -> re.Match[str] | None:
    found = (*(way.search(text) for way in ways), _BARE_REFUSAL.match(text))
    return min(filter(None, found), key=re.Match.start, default=None)
