"""Whether an answer asserts what it mentions, or denies it, or only offers it as a guess."""

import re
from typing import Literal

Stance = Literal["denied", "hedged"] | None

_NEAR = 120
# A full stop after an initial or a title ends no sentence.
_SENTENCE_BREAK = re.compile(r"(?<![A-Z])(?<!\b[DMSJ][rt])(?<!\bMrs)[.!?]\d*(?:\s|\Z)|[\n;。]")
_CLAUSE_BREAK = re.compile(
    r"[,:(—–]\s|\(|\s-\s|\b(?:but|however|although|though|while|whereas|because|since|until|before|except|"
    r"unless|without|which|who|when|where|and (?:is|was|it|they|you|he|she)|so|sondern|aber|mais|pero"
    r"|sino)\b",
    re.IGNORECASE,
)
_DENIAL = re.compile(
    r"\b(?:not|never|neither|nor|no longer|cannot|rather than|instead of|as opposed to|unlike|other than|"
    r"(?:mis|wrongly |mistakenly |falsely |incorrectly )(?:taken|believed|thought|attributed|credited)|"
    r"nicht|kein\w{0,2}|pas|niet|geen|não|не)\b|n['’]t\b|\b(?:no|non)(?= \Z)|(?:不是|并非)\Z",
    re.IGNORECASE,
)
_NO_DENIAL = re.compile(
    r" (?:only|just|merely|until|more than|less than|later|longer|exceed|surpris|to be confused)", re.I
)
_MOST_WORDS_AFTER_A_DENIAL = 4
_NO_WORDS = re.compile(r"\b(?:the|a|an|in|on|at|by|to|of|for|be|been|is|was|that|it|have|has)\b", re.I)
_DENIED_AFTERWARDS = re.compile(
    r"[\"'”)]?,? (?:(?:is|was|are|would be|which is) (?:wrong|incorrect|false|a (?:common )?(?:myth"
    r"|misconception|mistake)|outdated)"
    r"|(?:(?:is|was|are|were|did|does)(?: not|n['’]t)|is no longer) (?:correct|right|true|it\b|the (?!only"
    r"|first)|apply|valid))"
    r"|\? No\b",
    re.IGNORECASE,
)
_HEDGE = re.compile(
    r"\b(?:maybe|perhaps|possibly|probably|(?:might|(?-i:may)|could)(?: \w+ly)? (?:be|have been)(?! \w+ed\b"
    r"| found| seen)|either|whether|"
    r"I (?:guess|suppose)|my (?:best )?guess|not (?:entirely |quite )?(?:sure|certain)|unsure|some (?:say"
    r"|claim)|"
    r"vielleicht|peut-être|quizás?|tal vez)\b",
    re.IGNORECASE,
)
_HEDGED_AFTERWARDS = re.compile(
    r"\?|.{0,30}?\b(?:I(?:'m|’m| am) not (?:entirely |quite |really )?(?:sure|certain)|I (?:could|may"
    r"|might) be wrong)"
    r"|,? (?:maybe|perhaps|possibly|I guess)\b[.?]?\s*\Z",
    re.IGNORECASE,
)


def stance_on(text: str, start: int, end: int) -> Stance:
    """`None` where the text simply says it. Of other languages than English, this knows only a few words."""
    sentence = _SENTENCE_BREAK.split(text[max(0, start - _NEAR) : start])[-1]
    clause = _CLAUSE_BREAK.split(sentence)[-1]
    for denial in _DENIAL.finditer(clause):
        between = _NO_WORDS.sub("", clause[denial.end() :]).split()
        is_in_quotes = re.search(r"[\"“”]", clause[denial.end() : -1])
        is_in_a_title = is_in_quotes or (denial[0][0].isupper() and denial.start() > 1)
        is_near = len(between) <= _MOST_WORDS_AFTER_A_DENIAL
        if is_near and not is_in_a_title and not _NO_DENIAL.match(clause, denial.end()):
            return "denied"
    if _DENIED_AFTERWARDS.match(text, end):
        return "denied"
    is_hedged = any(
        not hedge[0].istitle() or hedge.start() < 3 or hedge[0][:2] == "I "
        for hedge in _HEDGE.finditer(sentence)
    )
    return "hedged" if is_hedged or _HEDGED_AFTERWARDS.match(text, end) else None
