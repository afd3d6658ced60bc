"""Patterns, looked for in the answer or in the retrieved sources."""

import re
from collections.abc import Mapping
from typing import Any, Self

from pydantic_evals.evaluators import EvaluationReason

from ragpill.base.context import AnyContext, as_context
from ragpill.base.parameters import Parameter, parse_json_check
from ragpill.base.verdicts import Finding
from ragpill.common.json_path import MISSING, value_at
from ragpill.common.plain import counted, to_text
from ragpill.errors import UsageError
from ragpill.evaluators.built_in import SHOULD_BE_ABSENT, BuiltInCheck, quoted, reading_of, sources_of
from ragpill.evaluators.pattern import Pattern, pattern_for, refuse_a_mistyped_pattern
from ragpill.reading import reading_of_source
from ragpill.results.answers import Source

_ASKS_FOR_SILENCE = re.compile(r"(?:\^|\\A)(?:\\s\*)?(?:\$|\\[Zz])")


class _PatternCheck(BuiltInCheck):
    pattern: str
    case_sensitive: bool = False

    when_unwanted = SHOULD_BE_ABSENT

    @classmethod
    def from_csv_line(cls, /, expected: bool | None, tags: set[str], check: str, **kwargs: Any) -> Self:
        made = super().from_csv_line(expected, tags, check, **kwargs)
        refuse_a_mistyped_pattern(made.pattern)
        return made

    def __post_init__(self) -> None:
        pattern_for(self.pattern, self.case_sensitive)

    @property
    def compiled(self) -> Pattern:
        return pattern_for(self.pattern, self.case_sensitive)

    def _first_match(self, sources: list[Source], key: str | None) -> tuple[int, str] | None:
        """The rank of the first source whose text, or metadata under `key`, matches; and the match."""
        for rank, source in enumerate(sources, 1):
            if key is None:
                if found := self.compiled.find_in(reading_of_source(source.text)):
                    return rank, found.text
                continue
            value = value_at(source.metadata, key)
            for item in value if isinstance(value, list) else [value]:
                if item is not MISSING and item is not None and (found := self.compiled.find(to_text(item))):
                    return rank, found.text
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
        if _ASKS_FOR_SILENCE.fullmatch(self.pattern) and isinstance(
            answer := as_context(ctx).reply.answer, str
        ):
            found = self.compiled.find(answer)
        else:
            found = self.compiled.find_in(reading_of(ctx, self.pattern))
        if found is None:
            return EvaluationReason(False, f"did not find {quoted(self.pattern)}")
        return EvaluationReason(True, f"found {quoted(found.text or self.pattern)}")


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

    key: str = ""
    metadata_key: str | None = None  # another name for `key`, in Python

    example = '{"pattern": "returns", "key": "source"}'
    reads_answer = False

    @classmethod
    def from_csv_line(cls, /, expected: bool | None, tags: set[str], check: str, **kwargs: Any) -> Self:
        if not {"pattern", "key"} <= (parse_json_check(check) or {}).keys():
            raise UsageError(f"check must be JSON with 'pattern' and 'key', such as {cls.example}.")
        return super().from_csv_line(expected, tags, check, **kwargs)

    @classmethod
    def parameters(cls) -> Mapping[str, Parameter]:
        return {name: parameter for name, parameter in super().parameters().items() if name != "metadata_key"}

    def __post_init__(self) -> None:
        super().__post_init__()
        self.key = self.key or self.metadata_key or ""
        if not self.key or self.metadata_key not in (None, self.key):
            raise UsageError("give the metadata's name once, as 'key' or as 'metadata_key'.")

    async def run(self, ctx: AnyContext) -> EvaluationReason:
        sources = sources_of(ctx)
        if match := self._first_match(sources, self.key):
            return EvaluationReason(
                True, f"the {quoted(self.key)} of source {match[0]} has {quoted(match[1])}"
            )
        return EvaluationReason(False, self._not_among(sources, self.key))


class SourceRank(_PatternCheck):
    """A source's text (or metadata `key`) matches, within the top `k` if given. Scores 1 / its rank."""

    k: int | None = None
    key: str | None = None

    example = '{"pattern": "returns", "key": "source", "k": 1}'
    reads_answer = False
    when_unwanted = "but it should not be"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.k is not None and self.k < 1:
            raise UsageError("'k' must be at least 1.")

    async def run(self, ctx: AnyContext) -> EvaluationReason:
        sources = sources_of(ctx)
        match = self._first_match(sources, self.key)
        if match is None:
            return Finding(False, self._not_among(sources, self.key), score=0)
        rank = match[0]
        reason = f"the first source with {quoted(self.pattern)} is number {rank}"
        if self.k is None:
            return Finding(True, reason, score=1 / rank)
        side = "within" if rank <= self.k else "outside"
        return Finding(rank <= self.k, f"{reason}, {side} the top {self.k}", score=1 / rank)
