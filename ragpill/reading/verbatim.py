"""Whether a source has a quote word for word, apart from typography and marked omissions."""

from bisect import bisect_right
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from ragpill.reading import Reading
from ragpill.reading.characters import UNSPACED, clean, fold, replace_each
from ragpill.reading.edges import stands_whole
from ragpill.reading.lazy import lazy_re
from ragpill.reading.omissions import negation_between
from ragpill.reading.scanning import non_ascii
from ragpill.reading.views import Span

_OMISSION = lazy_re(r"[\[(]\s{0,2}\.\.\.\s{0,2}[\])]|\.(?: ?\.){2,}|\n\s*\n")
_NOTE, _OUTER_APOSTROPHE = lazy_re(r"\[(?:sic|\d{1,3})\]"), lazy_re(r"'(?:(?<!\w')|(?!\w))")
_IGNORED_SIGNS = dict.fromkeys('"[]•▪◦●', "")
# This matches dashes, but not the hyphen of a compound or a minus sign.
_DASH = lazy_re(r"[–-](?!(?<=\w-)\w|(?<=-)(?<![^ (]-)[$€£]?\d)[-– ]*")
_UNSPACED_OR_ITS_MARKS = lazy_re(f"[{UNSPACED}。、]")
_BREAK_IN_UNSPACED_TEXT = lazy_re(f" (?:(?<=[{UNSPACED}。、] )|(?=[{UNSPACED}]))")
_ENDS_A_CLAUSE = " ,;:、،"
# A line that starts in lower case only continues the line before it.
_NEW_BLOCK = lazy_re(r"\n\s*\n|\n(?= *[-•A-Z])")
# A passage is tried after only this many places of the one before it, which keeps a long source quick.
_MOST_EARLIER_PLACES = 5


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


@lru_cache(maxsize=64)
def passages_of(quote: str) -> list[str]:
    """The parts of a quote between its omissions."""
    parts = (wording_of(part)[0].lstrip(_ENDS_A_CLAUSE) for part in _OMISSION.split(quote))
    return [passage for part in parts if (passage := part.rstrip(_ENDS_A_CLAUSE + ".。।۔"))]


class Holding(NamedTuple):
    """How a source holds a quote. If the quote leaves out a negation, it says something else."""

    lost_negation: str | None = None


def holding_of(source: Reading, quote: str) -> Holding | None:
    """How the source has the quote's passages, or `None` if it does not have them all in their order.

    A source may only look like markup, so it is also tried as it is written.
    """
    if not (passages := passages_of(quote)):
        return None
    parts = _OMISSION.split(quote)
    opens, closes = (not any(map(str.isalnum, part)) and len(parts) > 1 for part in (parts[0], parts[-1]))
    for text in _texts_of(source):
        if not (first := _first_places(text, passages, source)):
            continue
        if len(parts) == 1:
            return Holding()
        wording = _with_line_breaks(text)
        if not _lost_negation(wording, [[place] for place in first], opens, closes):
            return Holding()
        # The source may have the same words again, with no negation between them.
        places = [list(_places_of(passage, text, source)) for passage in passages]
        return Holding(_lost_negation(wording, places, opens, closes))
    return None


def _texts_of(source: Reading) -> Iterator[str]:
    yield source.shown.text
    if source.rendered.view is not source.written:
        yield clean(source.written).text


def _places_of(passage: str, text: str, source: Reading, at: int = 0) -> Iterator[Span]:
    text, marked = wording_of(text)
    while (at := text.find(passage, at)) >= 0:
        end = at + len(passage)
        is_in_a_compound = marked[end : end + 1] == "-" or marked[at - 1 : at] == "-"
        if not is_in_a_compound and stands_whole(marked, at, end, lambda: source.lexicon):
            yield at, end
        at += 1


def _first_places(text: str, passages: list[str], source: Reading) -> list[Span] | None:
    """The earliest places of the passages in their order, if the text has them all."""
    places: list[Span] = []
    for passage in passages:
        if not (place := next(_places_of(passage, text, source, places[-1][1] if places else 0), None)):
            return None
        places.append(place)
    return places


def _with_line_breaks(text: str) -> str:
    """The text's wording, with a line break after each heading or list item, which have no full stop."""
    wording, at = wording_of(text)[1], 0
    characters = list(wording)
    for block in _NEW_BLOCK.split(text)[:-1]:
        own = wording_of(block)[1].strip("— ")
        if own and (found := wording.find(own, at)) >= 0:
            at = found + len(own)
            if wording[at : at + 1] in (" ", "—"):
                characters[at] = "\n"
    return "".join(characters)


def _lost_negation(wording: str, places: list[list[Span]], opens: bool, closes: bool) -> str | None:
    """The negation that a quote leaves out, or `None` if its passages can be placed so that it loses none.

    `places` holds the places of each passage. `opens` and `closes` say whether the quote has an omission at
    its start and at its end.
    """
    # For each place where the passages so far can end, this holds the negation that was lost on the way.
    reached = {end: negation_between(wording, None, start) if opens else None for start, end in places[0]}
    for later in places[1:]:
        earlier, ends, reached = reached, list(reached), {}
        for start, end in later:
            count = bisect_right(ends, start)
            nearest = ends[max(0, count - _MOST_EARLIER_PLACES) : count]
            if losses := [earlier[at] or negation_between(wording, at, start) for at in nearest]:
                reached[end] = losses[-1] if all(losses) else None
    losses = [
        lost or (negation_between(wording, at, None) if closes else None) for at, lost in reached.items()
    ]
    return losses[0] if losses and all(losses) else None
