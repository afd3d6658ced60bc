"""Numbered citations such as [1], [1, 2] and [1-3]."""

import re

from pydantic_evals.evaluators import EvaluationReason

from ragpill.base.context import AnyContext, evidence
from ragpill.errors import NoEvidenceEitherWay
from ragpill.evaluators.built_in import BuiltInCheck, answer_of, counted
from ragpill.evaluators.limits import check_range, within
from ragpill.evaluators.text import without_code_fences

CITATION = re.compile(r"\[\^?\s*\d{1,9}(?:\s*[-–‑,;]\s*\d{1,9})*\s*\]")
_SPAN = re.compile(r"(\d+)(?:\s*[-–‑]\s*(\d+))?")
_INLINE_CODE = re.compile(r"`[^`\n]+`")


def cited_ranges(text: str) -> list[tuple[int, int]]:
    """The first and last source of each citation."""
    return [
        (int(first), int(last or first))
        for citation in CITATION.findall(text)
        for first, last in _SPAN.findall(citation)
    ]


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
        ranges = cited_ranges(_INLINE_CODE.sub("", without_code_fences(answer_of(ctx))))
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
