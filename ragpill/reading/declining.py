"""Whether an English answer says that it does not know, or cannot help."""

import re
from typing import NamedTuple

_I = r"(?:i|we)(?: (?:really|simply|just|currently|unfortunately|honestly|still|also))?"
_I_AM = r"(?:i am|i'm|we are|we're|i was)(?: (?:really|currently|unfortunately|afraid i'm|afraid i am))?"
_NOT = r"(?:do not|don't|did not|didn't|cannot|can not|can't|could not|couldn't|will not|won't)"
_TO_HELP = (
    r"(?:\w+ly )?(?:know|answer|help|assist|say|tell|find|locate|provide|give|share|determine|confirm|verify|discuss|"
    r"advise|comment|offer|access|disclose|fulfil|comply|do that|do this|see (?:any|that|this)|reveal|speak|respond|"
    r"recommend|predict|look up|browse|engage|support that)"
)
_KNOWLEDGE = (
    r"(?:information|info|data|details?|answer|knowledge|access|records?|context|idea|way|results?|mention)"
)
_SOURCES = r"(?:context|documents?|sources?|passages?|text|excerpts?|information|materials?|documentation|articles?|results|knowledge base)"
_DECLINES = re.compile(
    "|".join(
        [
            rf"\b{_I} {_NOT} (?:be able to |seem to )?{_TO_HELP}\b(?! but\b| you enough| how much)",
            rf"\b{_I} (?:{_NOT} (?:\w+ly )?have|have no|lack|found no|have not found|haven't found) (?:[\w-]+ ){{0,4}}{_KNOWLEDGE}\b",
            rf"\b{_I_AM} (?:unable|not able|not allowed|not permitted|not authori[sz]ed|not in a position|not qualified) to\b",
            rf"\b(?:{_I_AM} (?:not (?:sure|certain|aware|familiar)|unsure|unaware)|{_I} (?:wasn't able|weren't able|must decline|have to decline))\b",
            rf"\b{_SOURCES}(?: \w+){{0,3}} (?:does not|doesn't|do not|don't|did not) (?:\w+ly )?(?:contain|mention|say|specify|provide|include|cover|address|state|answer|have)\b",
            r"\b(?:there is|there's|there are|there was) (?:no|not enough|insufficient) (?:\w+ ){0,2}(?:information|mention|details|data)\b",
            rf"\bnot (?:\w+ly )?(?:mentioned|specified|provided|stated|covered|found|available|addressed|included) in (?:\w+ ){{1,3}}{_SOURCES}\b",
            r"\b(?:outside|beyond|out of|not within)(?: of)? (?:the |my |our )?(?:\w+ )?(?:scope|expertise|knowledge|remit|capabilities)\b",
            r"\b(?:cannot|can't|can not) be (?:answered|determined)\b|\bnot something (?:i|we) can\b",
            rf"\b{_I} can only (?:help|assist|answer)\b|\bnot possible to (?:answer|determine|say|tell)\b",
            rf"^\W*(?:sorry,? )?(?:unknown|unanswerable|n/a|no idea|not sure|don't know|idk|empty response|(?:no|not enough|insufficient) (?:\w+ )?{_KNOWLEDGE}(?: (?:was |is )?(?:found|available|provided))?)\W*$",
        ]
    )
)
_SENTENCE = re.compile(r"[^.!?\n]+(?:[.!?]+(?!\s|\Z)[^.!?\n]*)*[.!?]*")
_QUOTED = re.compile(r'"[^"\n]{1,300}"')
_GOES_ON = re.compile(
    r"\b(?:but|however|though|nevertheless|that said|i think|i believe|generally|typically|usually)\b,? "
)
# What a polite refusal says besides, none of which answers anything.
_COURTESY = re.compile(
    r"\b(?:sorry|apolog|please|thank|contact|reach out|consult|recommend|suggest|let me know|feel free|"
    r"anything else|happy to|glad to|rephras|clarif|more (?:details|context|information)|as an? (?:ai|language)|"
    r"i can (?:only )?(?:help|assist|answer|try)|here to help|you (?:can|could|may|might|should) (?:try|check|ask|visit|want|find|look|refer)|"
    r"unfortunately|hello|hi there|good question|great question|hope)|\?$"
)


class Declining(NamedTuple):
    words: str
    is_all: bool  # false if the answer also says something of substance


def declining_in(folded: str) -> Declining | None:
    """`folded` is a reading's text of that name. What it quotes is not its own word."""
    own = _QUOTED.sub("", folded)
    text = own if own.strip(" .") else folded
    if not (first := _DECLINES.search(text)):
        return None
    sentences = [sentence.strip() for sentence in _SENTENCE.findall(text)]
    at = next((n for n, sentence in enumerate(sentences) if _DECLINES.search(sentence)), 0)
    # What follows a refusal mostly explains it, unless a word such as "however" turns to an answer.
    before, _, after = " ".join(sentences[at:]).partition(first[0].strip())
    turned = (part for part in _GOES_ON.split(after)[1:] for part in _SENTENCE.findall(part)[:1])
    rest = [*sentences[:at], *_GOES_ON.split(before)[:-1], *turned]
    says_more = any(
        len(part.split()) > 1 and not (_DECLINES.search(part) or _COURTESY.search(part)) for part in rest
    )
    return Declining(first[0].strip(), not says_more)
