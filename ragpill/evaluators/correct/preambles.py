"""What an answer may say before its yes or no, without changing what that means."""

import re

from ragpill.reading import Reading
from ragpill.reading.lazy import lazy_re

_TITLE = (
    r"(?:(?:the|my) )?(?:(?:short|quick|brief|simple|direct|final) )?"
    r"(?:answer|response|summary|verdict|conclusion|result|tl;? ?dr|bottom line)"
    r"|in (?:short|brief|summary|a word)|(?:simply )?put(?: simply)?|to answer your question"
)
_COURTESY = (
    r"(?:(?:that|this)(?:['’]s| is) |what )?(?:an? )?(?:very |really )?(?:great|good|excellent|interesting)"
    r" question|(?:thanks|thank you)(?: for (?:asking|reaching out|(?:your|the) \w+))?"
    r"|(?:hi|hello|hey)(?: \w+)?|(?:I(?:['’]m| am|['’]d be) )?(?:happy|glad) to help|good news"
    r"|no (?:problem|worries)|sure|ok(?:ay)?|well|actually|unfortunately|fortunately|sadly"
    r"|(?:I(?:['’]m| am) )?(?:sorry|afraid)(?:, but)?"
)
# Only what the app itself goes by is a source. "According to some, yes" reports the view of others.
_DOCUMENT = (
    r"(?:document(?:ation)?|doc|context|source|information|text|passage|excerpt|licen[cs]e|polic(?:y|ie)|term"
    r"|condition|contract|agreement|manual|handbook|guide(?:line)?|faq|law|act|rule|regulation|section|clause"
    r"|article|record|data|report|filing|result|label|warranty|website|page|table|file)s?"
)
_IN_A_SOURCE = r"(?:[^,:.!?\n]|\.(?=\w))"
_SOURCE = (
    r"(?:according to|based on|(?:as )?per|under|from|going by|as stated in) "
    rf"(?!{_IN_A_SOURCE}*\b(?:some|one|other|old|older|outdated|earlier|previous|former|draft|not|if)\b)"
    rf"{_IN_A_SOURCE}{{0,50}}?\b{_DOCUMENT}\b{_IN_A_SOURCE}{{0,40}}"
)
_PREAMBLE = lazy_re(rf"\W*(?:{_TITLE}|{_COURTESY}|{_SOURCE}) ?(?:[,:.!\n—–]|- )\s*", re.IGNORECASE)
_MOST_PREAMBLES = 4


def ends_of_preambles(answer: Reading, question: str) -> list[int]:
    """Where each opening heading, greeting, repeat of the question or naming of a source ends."""
    text, asked = answer.shown.text, question.strip()
    has_a_heading = answer.written.text.lstrip().startswith("#")
    ends: list[int] = []
    at = len(text) - len(text.lstrip())
    for _ in range(_MOST_PREAMBLES):
        if asked.endswith("?") and text.startswith(asked, at):
            at += len(asked)
        elif preamble := _PREAMBLE.match(text, at):
            at = preamble.end()
        elif has_a_heading and not ends and _is_a_topic(heading := text[at:].partition("\n")[0]):
            at += len(heading)
        else:
            break
        ends.append(at)
    return ends


def _is_a_topic(heading: str) -> bool:
    """A heading that asks a question of its own, or that announces a myth, changes what the yes means."""
    return len(heading.split()) <= 4 and not re.search(r"\?|\b(?:myth|wrong|no|not)", heading, re.IGNORECASE)
