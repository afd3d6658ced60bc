"""Writes English contractions out, so that a pattern needs to know only the long forms."""

import re

from ragpill.reading.lazy import lazy_re
from ragpill.reading.views import View

# After most words, 's shows possession. It is written out only where it must be a verb.
_CONTRACTION = lazy_re(
    r"\b(?:cannot|can't|won't|shan't)\b|n't\b|'(?:m|re|ve|ll)\b"
    r"|'s(?:(?<=\bit's)|(?<=that's)|(?<=here's)|(?= not\b))"
)
_LONG_FORMS = {
    **{"cannot": "can not", "can't": "can not", "won't": "will not", "shan't": "shall not", "n't": " not"},
    **{"'m": " am", "'re": " are", "'ve": " have", "'ll": " will", "'s": " is"},
}


def in_long_forms(folded: str) -> View:
    """A view of a folded text that has "is not" for "isn't", and "can not" for "can't" and "cannot"."""
    view = View(folded)
    return view.replaced(_CONTRACTION, _long_form) if "'" in folded or "cannot" in folded else view


def _long_form(contraction: re.Match[str]) -> str:
    return _LONG_FORMS[contraction[0]]
