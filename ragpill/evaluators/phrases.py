"""Checks on the wording of the answer."""

import re
import typing

from pydantic_evals.evaluators import EvaluationReason
from rapidfuzz.distance import Indel

from ragpill.base.context import AnyContext, as_context
from ragpill.base.verdicts import Finding
from ragpill.common.plain import to_plain, to_text
from ragpill.errors import UsageError
from ragpill.evaluators.built_in import (
    SHOULD_BE_ABSENT,
    BuiltInCheck,
    answer_of,
    given_or_reference,
    output_of,
    quoted,
)
from ragpill.evaluators.text import find_whole, fold, without_emphasis
from ragpill.results.emptiness import is_hollow, why_no_answer

_LOOKS_LIKE_A_LIST = re.compile(r"""\[\s*["'“‘].*\]""", re.DOTALL)


def _folded_answer(ctx: AnyContext, case_sensitive: bool) -> tuple[str, str]:
    """With and without markdown's emphasis marks. Made once for all checks of an answer."""
    shared, key = as_context(ctx).shared, ("folded answer", case_sensitive)
    if key not in shared:
        folded = fold(answer_of(ctx), case_sensitive=case_sensitive)
        shared[key] = folded, without_emphasis(folded)
    return typing.cast(tuple[str, str], shared[key])


class Contains(BuiltInCheck):
    """The answer has a phrase as whole words, or `all`, `any` or `at_least` n of several."""

    value: str | None = None
    all: list[str] | None = None
    any: list[str] | None = None
    at_least: int = 1
    whole_words: bool = True
    case_sensitive: bool = False

    example = '{"any": ["30 days", "one month"]}'
    when_unwanted = SHOULD_BE_ABSENT

    def __post_init__(self) -> None:
        if [self.value, self.all, self.any].count(None) < 2:
            raise UsageError("give only one of 'value', 'all' and 'any'.")
        if self.value and _LOOKS_LIKE_A_LIST.fullmatch(self.value):
            raise UsageError(f'say whether all or any of the list must occur: {{"all": {self.value}}}.')
        phrases = self._phrases()
        if phrases is not None and not (phrases and all(map(fold, phrases))):
            raise UsageError("a phrase to look for is empty.")
        if not 1 <= self.at_least <= len(self.any or [""]):
            raise UsageError("'at_least' must be between 1 and the number of phrases in 'any'.")

    def _phrases(self) -> list[str] | None:
        return [self.value] if self.value is not None else self.any if self.all is None else self.all

    @property
    def needs_reference(self) -> bool:
        return self._phrases() is None

    async def run(self, ctx: AnyContext) -> EvaluationReason:
        phrases = self._phrases() or [to_text(given_or_reference(None, ctx))]
        texts = _folded_answer(ctx, self.case_sensitive)
        found = [phrase for phrase in phrases if self._occurs(phrase, texts)]
        needed = self.at_least if self.any else len(phrases)
        if len(found) >= needed:
            return EvaluationReason(True, f"found {', '.join(map(quoted, found))}")
        missing = ", ".join(quoted(phrase) for phrase in phrases if phrase not in found)
        so_far = f"found {len(found)} of the {needed} needed; " if found else ""
        return EvaluationReason(False, f"{so_far}did not find {missing}")

    def _occurs(self, phrase: str, texts: tuple[str, str]) -> bool:
        folded = fold(phrase, case_sensitive=self.case_sensitive)
        if not folded:
            raise UsageError("the reference is empty")
        return any(find_whole(folded, text) >= 0 if self.whole_words else folded in text for text in texts)


class Equals(BuiltInCheck):
    """The whole answer is this text, apart from case, spacing and typography."""

    value: typing.Any = None
    case_sensitive: bool = False

    example = "Yes"
    when_unwanted = "which it should not be"

    @property
    def needs_reference(self) -> bool:
        return self.value is None

    async def run(self, ctx: AnyContext) -> EvaluationReason:
        wanted, output = given_or_reference(self.value, ctx), output_of(ctx)
        if isinstance(wanted, str) or isinstance(output, str):
            folded = fold(to_text(wanted), case_sensitive=self.case_sensitive)
            is_equal = folded in _folded_answer(ctx, self.case_sensitive)
        else:
            is_equal = to_plain(output) == to_plain(wanted)
        if is_equal:
            return EvaluationReason(True, f"the answer is {quoted(wanted)}")
        return EvaluationReason(False, f"the answer is {quoted(output)}, not {quoted(wanted)}")


class Similar(BuiltInCheck):
    """The answer is spelled much like this text: at least `min`, from 0 to 1. Meaning plays no part."""

    value: str | None = None
    min: float = 0.8

    example = '{"value": "You can return it within 30 days.", "min": 0.7}'

    def __post_init__(self) -> None:
        if not 0 < self.min <= 1:
            raise UsageError("'min' must be above 0 and at most 1, such as 0.8.")

    @property
    def needs_reference(self) -> bool:
        return self.value is None

    async def run(self, ctx: AnyContext) -> EvaluationReason:
        wanted = to_text(given_or_reference(self.value, ctx))
        score = round(
            Indel.normalized_similarity(without_emphasis(fold(wanted)), _folded_answer(ctx, False)[1]), 9
        )
        side = "at least" if score >= self.min else "below"
        reason = f"the similarity to {quoted(wanted)} is {score:.3f}, {side} {self.min:g}"
        return Finding(score >= self.min, reason, score=score)


class NotEmpty(BuiltInCheck):
    """The answer has something other than spaces."""

    def passes_by_absence(self, expected: bool) -> bool:
        return False

    async def run(self, ctx: AnyContext) -> EvaluationReason:
        reply = as_context(ctx).reply
        if not why_no_answer(reply) and not is_hollow(reply.output):
            return EvaluationReason(True, "the answer is not empty")
        return EvaluationReason(False, "the answer is empty")
