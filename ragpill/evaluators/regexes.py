"""Patterns, looked for in the answer or in the retrieved sources."""

from typing import Any, Self

from pydantic_evals.evaluators import EvaluationReason

from ragpill.base.context import AnyContext
from ragpill.base.parameters import parse_json_check
from ragpill.base.verdicts import Finding
from ragpill.common.json_path import MISSING, value_at
from ragpill.common.plain import to_text
from ragpill.errors import UsageError
from ragpill.evaluators.built_in import SHOULD_BE_ABSENT, BuiltInCheck, answer_of, counted, quoted, sources_of
from ragpill.evaluators.pattern import Pattern, pattern_for
from ragpill.results.answers import Source


class _PatternCheck(BuiltInCheck):
    pattern: str
    case_sensitive: bool = False

    when_unwanted = SHOULD_BE_ABSENT

    def __post_init__(self) -> None:
        pattern_for(self.pattern, self.case_sensitive)

    @property
    def compiled(self) -> Pattern:
        return pattern_for(self.pattern, self.case_sensitive)

    def _first_match(self, sources: list[Source], key: str | None) -> tuple[int, str] | None:
        """The rank of the first source whose text, or metadata under `key`, matches; and the match."""
        for rank, source in enumerate(sources, 1):
            value = source.text if key is None else value_at(source.metadata, key)
            for item in value if isinstance(value, list) else [value]:
                if item is not MISSING and item is not None:
                    found = self.compiled.find(to_text(item))
                    if found is not None:
                        return rank, found
        return None

    def _not_among(self, sources: list[Source], key: str | None) -> str:
        if not sources:
            return f"nothing was retrieved, so {quoted(self.pattern)} was not found"
        among = counted(len(sources), "source")
        if key is None:
            return f"did not find {quoted(self.pattern)} in the {among}"
        values = [value for s in sources if (value := value_at(s.metadata, key)) is not MISSING]
        if not values:
            keys = ", ".join(sorted({name for source in sources for name in source.metadata})) or "none"
            return f"no source has the metadata {quoted(key)} (they have: {keys})"
        seen = quoted(", ".join(map(to_text, values)), 120)
        return f"did not find {quoted(self.pattern)} in the {quoted(key)} of the {among}: {seen}"


class RegexInOutputEvaluator(_PatternCheck):
    """The answer matches a regular expression."""

    example = r"\b30 days\b"

    async def run(self, ctx: AnyContext) -> EvaluationReason:
        found = self.compiled.find(answer_of(ctx))
        if found is None:
            return EvaluationReason(False, f"did not find {quoted(self.pattern)}")
        return EvaluationReason(True, f"found {quoted(found or self.pattern)}")


class RegexInSourcesEvaluator(_PatternCheck):
    """The text of a retrieved source matches a regular expression."""

    example = "refund(ed|s)?"
    reads_answer = False

    async def run(self, ctx: AnyContext) -> EvaluationReason:
        sources = sources_of(ctx)
        if match := self._first_match(sources, None):
            return EvaluationReason(True, f"source {match[0]} has {quoted(match[1] or self.pattern)}")
        return EvaluationReason(False, self._not_among(sources, None))


class RegexInDocumentMetadataEvaluator(_PatternCheck):
    """A retrieved source's metadata, under `key`, matches a regular expression."""

    key: str

    example = '{"pattern": "returns", "key": "source"}'
    reads_answer = False

    @classmethod
    def from_csv_line(cls, /, expected: bool | None, tags: set[str], check: str, **kwargs: Any) -> Self:
        if not {"pattern", "key"} <= (parse_json_check(check) or {}).keys():
            raise UsageError(f"check must be JSON with 'pattern' and 'key', such as {cls.example}.")
        return super().from_csv_line(expected, tags, check, **kwargs)

    async def run(self, ctx: AnyContext) -> EvaluationReason:
        sources = sources_of(ctx)
        if match := self._first_match(sources, self.key):
            return EvaluationReason(
                True, f"the {quoted(self.key)} of source {match[0]} has {quoted(match[1])}"
            )
        return EvaluationReason(False, self._not_among(sources, self.key))


class SourceRank(_PatternCheck):
    """A source whose text (or metadata `key`) matches is among the top `k`. Scores 1 / its rank."""

    k: int = 3
    key: str | None = None

    example = '{"pattern": "returns", "key": "source", "k": 1}'
    reads_answer = False
    when_unwanted = "but it should not be"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.k < 1:
            raise UsageError("'k' must be at least 1.")

    async def run(self, ctx: AnyContext) -> EvaluationReason:
        sources = sources_of(ctx)
        match = self._first_match(sources, self.key)
        if match is None:
            return Finding(False, self._not_among(sources, self.key), score=0)
        rank = match[0]
        side = "within" if rank <= self.k else "outside"
        reason = f"the first source with {quoted(self.pattern)} is number {rank}, {side} the top {self.k}"
        return Finding(rank <= self.k, reason, score=1 / rank)
