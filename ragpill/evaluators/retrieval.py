"""Measures the retrieved sources against a question's gold sources."""

import json
import re
from typing import Any, Self

from ragpill.base.context import AnyContext, as_context
from ragpill.base.metadata import gold_sources_of
from ragpill.base.parameters import parse_json_check
from ragpill.base.verdicts import Finding, Found
from ragpill.common.plain import counted
from ragpill.errors import NoEvidence, NoEvidenceEitherWay, RagpillError, SkipCheck, UsageError
from ragpill.evaluators.built_in import BuiltInCheck, quoted, sources_of
from ragpill.evaluators.ranking import RankedDocuments
from ragpill.results.summary import reaches

_AT_LEAST = r"(?:at least|min(?:imum|\.)?|>=|≥)[ =:]*"
_K = r"(?:(?:in )?(?:the )?top |k ?[=:] ?|@)?(?P<k>[1-9]\d{0,5})"
_SHARE = rf"(?:{_AT_LEAST}|(?=0?[.,]\d|[\d.]+ ?%))(?P<min>\d*[.,]?\d+) ?(?P<percent>%)?"
_FORMS = [
    re.compile(form, re.I) for form in (_K, _SHARE, rf"{_K}(?:[,;:]? |(?=[>≥])){_SHARE}", rf"{_SHARE},? {_K}")
]


def _options_in(check: str) -> dict[str, float]:
    """Reads `k` and `min` from text such as `5`, `at least 80%` or `top 5, at least 0.8`."""
    match = next(filter(None, (form.fullmatch(" ".join(check.split())) for form in _FORMS)), None)
    if match is None:
        raise UsageError(
            f"{quoted(check)} is not understood. Write how many documents count, a minimum, or both: "
            "'5', 'at least 80%' or 'top 5, at least 80%'."
        )
    typed = match.groupdict()
    options: dict[str, float] = {"k": int(typed["k"])} if typed.get("k") else {}
    if typed.get("min"):
        options["min"] = float(typed["min"].replace(",", ".")) / (100 if typed["percent"] else 1)
    return options


class _RetrievalMeasure(BuiltInCheck):
    k: int | None = None
    min: float | None = None

    version = "1"
    reads_answer = False
    reads_gold_sources = True

    @classmethod
    def from_csv_line(cls, /, expected: bool | None, tags: set[str], check: str, **kwargs: Any) -> Self:
        if check and parse_json_check(check) is None:
            check = json.dumps(_options_in(check))
        return super().from_csv_line(expected, tags, check, **kwargs)

    def __post_init__(self) -> None:
        if self.k is not None and self.k < 1:
            raise UsageError("'k' must be at least 1.")
        if self.min is not None and not 0 < self.min <= 1:
            raise UsageError("the minimum must be above 0 and at most 1, such as 0.8 or 80%.")
        if self.min is None and self.expected is False:
            raise UsageError("expected=false needs a minimum in check, such as 'at least 80%'.")

    def measure(self, ranked: RankedDocuments) -> float:
        raise NotImplementedError

    async def run(self, ctx: AnyContext) -> Found:
        # The name includes k, so that scores at different k are not averaged together.
        name = type(self).__name__ + (f"@{self.k}" if self.k else "")
        try:
            return {name: self._finding(ctx)}
        except NoEvidence as lack:  # this must not be a failure, which would count as 0 in the mean
            return {name: (NoEvidenceEitherWay if self.min is None else RagpillError)(str(lack))}
        except (RagpillError, SkipCheck) as problem:
            return {name: problem}

    def _finding(self, ctx: AnyContext) -> Finding:
        if not (gold := gold_sources_of(as_context(ctx).case_metadata)):
            raise SkipCheck("this question has no gold_sources")
        ranked = RankedDocuments.of(gold, sources_of(ctx), self.k)
        if ranked.has_nameless:
            raise RagpillError(
                "a source has no name in its metadata, so it may or may not be a gold source. "
                "Give each one, as in Source(text, {'source': 'returns.md'})"
            )
        score, reason = self.measure(ranked), _described(ranked)
        if self.min is None:
            return Finding(score, reason)
        holds = reaches(score, self.min)
        return Finding(
            holds, f"{score:.3g} is {'at least' if holds else 'below'} {self.min:g}: {reason}", score
        )


def _described(ranked: RankedDocuments) -> str:
    if not ranked.documents:
        return "nothing was retrieved"
    among = counted(len(ranked.documents), "document")
    if not ranked.gold_ranks:
        names = ", ".join(str(document.name) for document in ranked.documents)
        return f"did not find {quoted(', '.join(ranked.gold))} in {among}: {quoted(names, 120)}"
    missing = f"; did not find {quoted(', '.join(ranked.missing))}" if ranked.missing else ""
    return f"gold sources are at rank {', '.join(map(str, ranked.gold_ranks))} of {among}{missing}"


class Recall(_RetrievalMeasure):
    """The share of the `gold_sources` that are in the top `k` documents. Measured, unless given a minimum."""

    example = "top 5, at least 80%"

    def measure(self, ranked: RankedDocuments) -> float:
        return ranked.recall()


class Precision(_RetrievalMeasure):
    """The share of the top `k` documents that are `gold_sources`. Measured, unless given a minimum."""

    example = "top 3, at least 30%"

    def measure(self, ranked: RankedDocuments) -> float:
        return ranked.precision()


class MRR(_RetrievalMeasure):
    """1 / the rank of the first of the `gold_sources`, or 0. Measured, unless given a minimum."""

    example = "at least 0.5"

    def measure(self, ranked: RankedDocuments) -> float:
        return ranked.reciprocal_rank()


class NDCG(_RetrievalMeasure):
    """How near the top the `gold_sources` are, from 0 to 1. Measured, unless given a minimum."""

    example = "top 10, at least 0.7"

    def measure(self, ranked: RankedDocuments) -> float:
        return ranked.ndcg()
