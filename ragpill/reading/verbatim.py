"""Whether a source has a quote word for word, apart from typography and marked omissions."""

from functools import lru_cache

from ragpill.reading import Reading
from ragpill.reading.characters import UNSPACED, clean, fold, replace_each
from ragpill.reading.edges import stands_whole
from ragpill.reading.lazy import lazy_re
from ragpill.reading.scanning import non_ascii

_OMISSION = lazy_re(r"[\[(]\s{0,2}\.\.\.\s{0,2}[\])]|\.(?: ?\.){2,}|\n\s*\n")
_NOTE, _OUTER_APOSTROPHE = lazy_re(r"\[(?:sic|\d{1,3})\]"), lazy_re(r"'(?:(?<!\w')|(?!\w))")
_IGNORED_SIGNS = dict.fromkeys('"[]•▪◦●', "")
# This matches dashes, but not the hyphen of a compound or a minus sign.
_DASH = lazy_re(r"[–-](?!(?<=\w-)\w|(?<=-)(?<![^ (]-)[$€£]?\d)[-– ]*")
_UNSPACED_OR_ITS_MARKS = lazy_re(f"[{UNSPACED}。、]")
_BREAK_IN_UNSPACED_TEXT = lazy_re(f" (?:(?<=[{UNSPACED}。、] )|(?=[{UNSPACED}]))")
_ENDS_A_CLAUSE = " ,;:、،"


@lru_cache(maxsize=1024)
def wording_of(text: str) -> tuple[str, str]:
    """Two forms of the text, of equal length: one with `-` for every dash, and one that keeps `—` for them.

    Quotes are looked for in the first. The second tells a dash from the hyphen of a compound.
    """
    marked = replace_each(_OUTER_APOSTROPHE.sub("", _NOTE.sub("", fold(text))), _IGNORED_SIGNS)
    if "  " in marked:
        marked = " ".join(marked.split())
    if "-" in marked or "–" in marked:
        marked = _DASH.sub("—", marked).replace(" —", "—")
    if not marked.isascii() and _UNSPACED_OR_ITS_MARKS.search(non_ascii(marked)):
        marked = _BREAK_IN_UNSPACED_TEXT.sub("", marked)
    marked = marked.strip()
    return marked.replace("—", "-"), marked


def passages_of(quote: str) -> list[str]:
    """The parts of a quote between its omissions."""
    parts = (wording_of(part)[0].lstrip(_ENDS_A_CLAUSE) for part in _OMISSION.split(quote))
    return [passage for part in parts if (passage := part.rstrip(_ENDS_A_CLAUSE + ".。।۔"))]


def has_passages(source: Reading, passages: list[str]) -> bool:
    """Whether the source has the passages in this order.

    A source may only look like markup, so it is also tried as it is written.
    """
    return bool(passages) and (
        _has_in_order(source.shown.text, passages, source)
        or (
            source.rendered.view is not source.written
            and _has_in_order(clean(source.written).text, passages, source)
        )
    )


def _has_in_order(text: str, passages: list[str], source: Reading) -> bool:
    text, marked = wording_of(text)
    at = 0
    for passage in passages:
        while (at := text.find(passage, at)) >= 0:
            end = at + len(passage)
            is_in_a_compound = marked[end : end + 1] == "-" or marked[at - 1 : at] == "-"
            if not is_in_a_compound and stands_whole(marked, at, end, lambda: source.lexicon):
                break
            at += 1
        if at < 0:
            return False
        at += len(passage)
    return True
