"""Writes English contractions out, so that a pattern needs to know only the long forms."""

import re

from ragpill.reading.lazy import lazy_re
from ragpill.reading.views import Edit, View

# The pattern starts with the apostrophe, since `re` finds that much faster than the start of a word.
# After most words, 's shows possession. It is written out only where it must be a verb.
_ENDING = lazy_re(r"'(?:t(?<=n't)|m|re|ve|ll|s(?:(?<=\bit's)|(?<=that's)|(?<=here's)|(?= not\b)))\b")
_CANNOT = lazy_re(r"cannot\b")
_VERBS = {"'m": " am", "'re": " are", "'ve": " have", "'ll": " will", "'s": " is"}
_NEGATIONS = {"can't": "can not", "won't": "will not", "shan't": "shall not", "n't": " not"}


def in_long_forms(folded: str) -> View:
    """A view of a folded text that has "is not" for "isn't", and "can not" for "can't" and "cannot"."""
    view = View(folded).edited(list(map(_written_out, _ENDING.finditer(folded))))
    return view.replaced(_CANNOT, lambda _: "can not") if "cannot" in folded else view


def _written_out(ending: re.Match[str]) -> Edit:
    if ending[0] in _VERBS:
        return *ending.span(), _VERBS[ending[0]]
    end = ending.end()
    short = next(form for form in _NEGATIONS if ending.string.endswith(form, 0, end))
    return end - len(short), end, _NEGATIONS[short]
