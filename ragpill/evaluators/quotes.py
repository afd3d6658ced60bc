"""Checks that what an answer quotes is really in its sources."""

import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import PurePosixPath

from pydantic_evals.evaluators import EvaluationReason
from rapidfuzz.fuzz import partial_ratio_alignment

from ragpill.base.context import AnyContext
from ragpill.common.plain import to_text
from ragpill.errors import SkipCheck
from ragpill.evaluators.blockquotes import Quote, blockquotes
from ragpill.evaluators.built_in import BuiltInCheck, answer_of, counted, quoted, sources_of
from ragpill.evaluators.citations import cited_ranges
from ragpill.evaluators.limits import check_range, within
from ragpill.evaluators.text import (
    DASHES,
    find_whole,
    fold,
    plain_typography,
    replace_each,
    splits_a_word,
    without_emphasis,
)
from ragpill.results.answers import Source

_SKIP = re.compile(r"[\[(]\s*(?:\.\.\.|…)\s*[\])]|\.(?: ?\.){2,}|…|\n\s*\n")
_JOINING = "‑"  # marks a hyphen inside a word, or a minus sign, while text is being normalised
_JOINING_HYPHEN = re.compile(r"-(?:(?<=\w-)(?=\w)|(?<![^ (]-)(?=\d))")
_DASH_RUN = re.compile(r"-[- ]+")
_OUTER_APOSTROPHE = re.compile(r"'(?:(?<!\w')|(?!\w))")
_NAME_KEY = re.compile(r"source|file|path|title|name|ur[il]|id$|doc", re.IGNORECASE)
_LINK = re.compile(r"\[([^\]]+)\]\(([^)]+)\)?")


@lru_cache(maxsize=1024)
def _normalised(text: str) -> tuple[str, str]:
    """The text to search, and the same with `_JOINING` marks. Sources recur, within and across answers."""
    text = without_emphasis(plain_typography(text)).casefold().replace("[sic]", "").replace("−", "-")
    text = " ".join(_OUTER_APOSTROPHE.sub("", replace_each(text, '"[]', "")).split())
    marked = replace_each(_JOINING_HYPHEN.sub(_JOINING, text), DASHES, "-")
    marked = _DASH_RUN.sub("-", marked).replace(" -", "-")
    return marked.replace(_JOINING, "-"), marked


def _pieces(quote: str) -> list[str]:
    pieces = (_normalised(piece)[0].strip(" ,;:").rstrip(" .,;:") for piece in _SKIP.split(quote))
    return [piece for piece in pieces if piece]


def _holds(source: Source, pieces: list[str]) -> bool:
    text, marked = _normalised(source.text)

    def splits(_: str, at: int) -> bool:
        inside_compound = marked[at - 1 : at] == _JOINING or (
            marked[at : at + 1] == _JOINING and marked[at - 1] != " "
        )
        return 0 < at < len(marked) and (inside_compound or splits_a_word(marked, at))

    at = 0
    for piece in pieces:
        at = find_whole(piece, text, at, splits)
        if at < 0:
            return False
        at += len(piece)
    return bool(pieces)


def _names(source: Source) -> list[str]:
    named = {key: to_text(v) for key, v in source.metadata.items() if isinstance(v, str | int)}
    return [name for key, name in named.items() if _NAME_KEY.search(key)] or list(named.values())


def _spellings(name: str) -> set[str]:
    path = PurePosixPath(_bare(name).replace("\\", "/"))
    return {_bare(name), path.name, path.stem} - {""}


def _bare(name: str) -> str:
    return fold(name).strip(" \"'`*_()[]<>.")


def _is_credited(credit: str, number: int, source: Source) -> bool:
    if not any(character.isalpha() for character in credit) and (ranges := cited_ranges(f"[{credit}]")):
        return any(first <= number <= last for first, last in ranges)
    link = _LINK.search(credit)
    # A page or a section may follow the name.
    typed = link.groups() if link else (credit, re.split(r",| \(| \[|\) ", credit)[0])
    return any(_bare(name) in _spellings(known) for name in typed for known in _names(source))


class LiteralQuoteEvaluator(BuiltInCheck):
    """Each blockquote is word for word in one retrieved source: the one that it is credited to, if any."""

    async def run(self, ctx: AnyContext) -> EvaluationReason:
        sources, quotes = sources_of(ctx), blockquotes(answer_of(ctx))
        if not quotes:
            raise SkipCheck("the answer quotes nothing")
        faults = [fault for quote in quotes if (fault := self._fault(quote, sources))]
        if faults:
            more = f"; and {len(faults) - 3} more" if len(faults) > 3 else ""
            return EvaluationReason(False, "; ".join(faults[:3]) + more)
        return EvaluationReason(True, f"found {counted(len(quotes), 'quote')} in the sources")

    def _fault(self, quote: Quote, sources: list[Source]) -> str | None:
        if not sources:
            return f"{quoted(quote.text)} is quoted, but nothing was retrieved"
        holder = None
        for number, source in _holders(quote.text, sources):
            if not quote.credit or _is_credited(quote.credit, number, source):
                return None
            holder = holder or (number, source)
        if holder is None:
            return (
                f"{quoted(quote.text, 160)} is in no source. The nearest is {_nearest(quote.text, sources)}"
            )
        if quote.whole != quote.text and any(_holders(quote.whole, sources)):
            return None
        names = _names(holder[1])
        where = f"source {holder[0]}" + (f" ({names[0]})" if names else ", which has no name in its metadata")
        return f"{quoted(quote.text)} is credited to {quoted(_bare(quote.credit or ''))}, but is in {where}"


def _holders(quote: str, sources: list[Source]) -> Iterator[tuple[int, Source]]:
    pieces = _pieces(quote)
    # Sources that show the quote's opening as it stands come first, which mostly saves normalising the rest.
    opening = quote.strip("\"'“‘ ")[1:30]
    for number, source in sorted(enumerate(sources, 1), key=lambda pair: opening not in pair[1].text):
        if _holds(source, pieces):
            yield number, source


def _nearest(quote: str, sources: list[Source]) -> str:
    words = " ".join(_pieces(quote)).split()[:40]
    pairs = [" ".join(words[at : at + 3]) for at in range(0, len(words), 2)] + words[:8]
    number, source = max(
        enumerate(sources, 1),
        key=lambda pair: sum(len(p) for p in pairs if p in _normalised(pair[1].text)[0]),
    )
    text = " ".join(source.text.split())
    place = partial_ratio_alignment(" ".join(words)[:200], text.lower())
    start, end = (place.dest_start, place.dest_end) if place else (0, 0)
    passage = text[
        text.rfind(" ", 0, max(start - 10, 0)) + 1 : (text + " ").find(" ", min(end + 20, len(text)))
    ]
    return f"{quoted(passage, 300)} in source {number}"


class HasQuotesEvaluator(BuiltInCheck):
    """The answer has at least `min_quotes` markdown blockquotes (1), and at most `max_quotes`."""

    min_quotes: int | None = None
    max_quotes: int | None = None

    example = "1"

    def __post_init__(self) -> None:
        check_range(self.min_quotes, self.max_quotes)

    def passes_by_absence(self, expected: bool) -> bool:
        return self.max_quotes is not None or not expected

    async def run(self, ctx: AnyContext) -> EvaluationReason:
        count = len(blockquotes(answer_of(ctx)))
        low = 1 if self.min_quotes is None and self.max_quotes is None else self.min_quotes
        return within(count, low, self.max_quotes, f"the answer has {counted(count, 'quote')}")
