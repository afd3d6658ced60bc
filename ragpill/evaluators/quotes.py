"""Checks that what an answer quotes is really in its sources."""

import re
from collections.abc import Iterator

from pydantic_evals.evaluators import EvaluationReason
from rapidfuzz.fuzz import partial_ratio_alignment

from ragpill.base.context import AnyContext
from ragpill.common.plain import counted
from ragpill.errors import SkipCheck
from ragpill.evaluators.built_in import BuiltInCheck, quoted, reading_of, sources_of
from ragpill.evaluators.limits import check_range, within
from ragpill.evaluators.source_names import bare, names_of, spellings
from ragpill.reading import reading_of_source
from ragpill.reading.blockquotes import Quote, blockquotes
from ragpill.reading.citations import citations_in
from ragpill.reading.verbatim import holding_of, passages_of, wording_of
from ragpill.results.answers import Source

_LINK = re.compile(r"\[([^\]]+)\]\(([^)]+)\)?")
_PLACE_IN_A_SOURCE = re.compile(r",| \(| \[|\) | (?:pp?\.|pages?|§|S\.) ?\d")
_FILE_NAME = re.compile(r"(?<![\w/-])[\w/-]{1,80}\.(?:pdf|md|txt|docx?|html?)\b(?!\.\w)")


def _cited(text: str, count: int) -> set[int] | None:
    """The sources that a text names by number. `None` if it has no citation."""
    ranges = [cited for citation in citations_in(text) for cited in citation.ranges]
    return {n for first, last in ranges for n in range(first, min(last, count) + 1)} if ranges else None


def _credited(credit: str, sources: list[Source]) -> set[int]:
    link = _LINK.search(credit)
    typed = link.groups() if link else (credit, _PLACE_IN_A_SOURCE.split(credit)[0])
    names = {bare(name) for name in (*typed, *_FILE_NAME.findall(credit))}
    return _named(names, sources) or _cited(f"[{credit}]", len(sources)) or set()


def _named(names: set[str], sources: list[Source]) -> set[int]:
    return {n for n, s in enumerate(sources, 1) if any(names & spellings(known) for known in names_of(s))}


def _mentioned(words: str, sources: list[Source]) -> set[int] | None:
    """The sources that a signature or a lead-in names.

    `None` if it names something else, such as a person.
    """
    files = {bare(name) for name in _FILE_NAME.findall(words)}
    if named := _named({bare(_PLACE_IN_A_SOURCE.split(words)[0]), *files}, sources):
        return named
    return set() if files and any(map(names_of, sources)) else _cited(words, len(sources))


class LiteralQuoteEvaluator(BuiltInCheck):
    """Each blockquote is word for word in one retrieved source: the one that it is credited to, if any."""

    async def run(self, ctx: AnyContext) -> EvaluationReason:
        sources, quotes = sources_of(ctx), blockquotes(reading_of(ctx))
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
        credit, credited = quote.credit, _credited(quote.credit, sources) if quote.credit else None
        for words in filter(None, (quote.signature, quote.lead_in)):
            if credited is None:
                credit, credited = words, _mentioned(words, sources)
        # A name would have a capital, so the words after the dash are a part of the quote.
        if credited is None and quote.signature[:1].islower():
            quote = quote._replace(text=quote.whole)
        holder = None
        for number, source in _sources_that_have(quote.text, sources):
            if credited is None or number in credited:
                return None
            holder = holder or (number, source)
        if holder is None:
            for number, source in enumerate(sources, 1):
                holding = holding_of(reading_of_source(source.text), quote.text)
                if holding and holding.lost_negation:
                    lost = quoted(holding.lost_negation)
                    return f"{quoted(quote.text, 160)} leaves out the negation {lost} of source {number}"
            return (
                f"{quoted(quote.text, 160)} is in no source. The nearest is {_nearest(quote.text, sources)}"
            )
        # What looked like a credit may be the source's own text, or its own citation.
        own_texts = (holder[1].text, reading_of_source(holder[1].text).shown.text)
        is_foreign = credit and any(citations_in(credit)) and not any(credit in text for text in own_texts)
        if quote.whole != quote.text and not is_foreign and any(_sources_that_have(quote.whole, sources)):
            return None
        names = names_of(holder[1])
        where = f"source {holder[0]}" + (f" ({names[0]})" if names else ", which has no name in its metadata")
        return f"{quoted(quote.text)} is credited to {quoted(bare(credit or ''))}, but is in {where}"


def _sources_that_have(quote: str, sources: list[Source]) -> Iterator[tuple[int, Source]]:
    # Sources with the quote's exact opening are tried first, so the others seldom need to be read.
    opening = quote.strip("\"'“‘ ")[1:30]
    for number, source in sorted(enumerate(sources, 1), key=lambda pair: opening not in pair[1].text):
        holding = holding_of(reading_of_source(source.text), quote)
        if holding and not holding.lost_negation:
            yield number, source


def _nearest(quote: str, sources: list[Source]) -> str:
    words = " ".join(passages_of(quote)).split()[:40]
    pairs = [" ".join(words[at : at + 3]) for at in range(0, len(words), 2)] + words[:8]
    number, source = max(
        enumerate(sources, 1),
        key=lambda pair: sum(len(p) for p in pairs if p in wording_of(pair[1].text)[0]),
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
        count = len(blockquotes(reading_of(ctx)))
        low = 1 if self.min_quotes is None and self.max_quotes is None else self.min_quotes
        return within(count, low, self.max_quotes, f"the answer has {counted(count, 'quote')}")
