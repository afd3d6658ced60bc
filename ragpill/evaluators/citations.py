"""Checks that numbered citations point to retrieved sources."""

from bisect import bisect_right

from pydantic_evals.evaluators import EvaluationReason

from ragpill.base.context import AnyContext, evidence
from ragpill.common.plain import counted
from ragpill.errors import NoEvidenceEitherWay
from ragpill.evaluators.built_in import BuiltInCheck, reading_of
from ragpill.evaluators.limits import check_range, within
from ragpill.reading import Reading


def _cited_ranges(reading: Reading) -> list[tuple[int, int]]:
    """The first and last source of each citation. Brackets in code are no citations."""
    shown, rendered = reading.shown, reading.rendered
    code = [at for span in rendered.code for at in shown.span_from(rendered.source, *span)]
    outside = (citation for citation in reading.citations if not bisect_right(code, citation.start) % 2)
    return [cited for citation in outside for cited in citation.ranges]


class ValidCitations(BuiltInCheck):
    """Each [n] in the answer is a retrieved source, counting from 1, and there are `min_citations`."""

    min_citations: int = 1

    example = "1"

    def __post_init__(self) -> None:
        check_range(self.min_citations, None)

    async def run(self, ctx: AnyContext) -> EvaluationReason:
        sources = evidence(ctx).sources
        if sources is None:
            raise NoEvidenceEitherWay("the answer has no record of retrieval")
        ranges = _cited_ranges(reading_of(ctx))
        dangling = []
        for first, last in ranges:
            if not 1 <= first <= last <= len(sources):
                first = max(first, len(sources) + 1) if 1 <= first <= last else first
                dangling.append(f"[{first}]" if first == last else f"[{first}-{last}]")
        if dangling:
            names = ", ".join(dict.fromkeys(dangling))
            return EvaluationReason(False, f"no source for {names}: the app retrieved {len(sources)}")
        count = sum(last - first + 1 for first, last in ranges)
        return within(count, self.min_citations, None, f"the answer has {counted(count, 'valid citation')}")
