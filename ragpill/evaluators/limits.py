"""Bounds on an answer's length, time and tokens."""

import math
import re
from typing import Any, Literal, Self

from pydantic_evals.evaluators import EvaluationReason

from ragpill.base.context import AnyContext, as_context, evidence
from ragpill.base.parameters import parse_json_check
from ragpill.common.plain import counted
from ragpill.errors import NoEvidence, RagpillError, UsageError
from ragpill.evaluators.built_in import BuiltInCheck, answer_of, quoted, reading_of
from ragpill.reading.characters import fold
from ragpill.reading.words import count_words

_PLAIN_LENGTH = re.compile(
    r"(?:(?P<min>\d+)\s*(?:-|to)\s*|(?P<floor>at least|min|>=)\s*|(?:at most|max|<=)\s*)?"
    r"(?P<number>\d+)\s*(?P<unit>word|char)?(?:acter)?s?",
    re.IGNORECASE,
)
_PLAIN_DURATION = re.compile(r"(\d+(?:\.\d+|,\d{1,2})?)\s*(ms|s|sec|seconds?)?", re.IGNORECASE)
_COUNTED_IN = {
    "reply": " in the one request that its reply reports",
    "messages": " in the requests that its messages report",
    None: "",
}


def check_range(low: int | None, high: int | None) -> None:
    if min(low or 0, high or 0) < 0 or (high is not None and (low or 0) > high):
        raise UsageError("the minimum must be at least 0, and no more than the maximum.")


def within(count: int, low: int | None, high: int | None, what: str) -> EvaluationReason:
    if low is not None and count < low:
        return EvaluationReason(False, f"{what}, fewer than {low:,}")
    if high is not None and count > high:
        return EvaluationReason(False, f"{what}, more than {high:,}")
    bounds = [f"{side} {n:,}" for side, n in (("at least", low), ("at most", high)) if n is not None]
    return EvaluationReason(True, f"{what} ({' and '.join(bounds)})")


class Length(BuiltInCheck):
    """The answer's length in words or characters. A number alone is the most words allowed."""

    max: int | None = None
    min: int | None = None
    unit: Literal["words", "characters"] = "words"

    example = "5-80 words"

    @classmethod
    def from_csv_line(cls, /, expected: bool | None, tags: set[str], check: str, **kwargs: Any) -> Self:
        if parse_json_check(check) is not None:
            return super().from_csv_line(expected, tags, check, **kwargs)
        match = _PLAIN_LENGTH.fullmatch(fold(check).replace("–", "-"))
        if not match:
            raise UsageError(
                f"check is {quoted(check)}. Write '80 words', 'at least 5 words' or '10-500 characters'."
            )
        low, high = (match["number"], None) if match["floor"] else (match["min"], match["number"])
        return cls(
            expected=expected,
            tags=tags,
            attributes=kwargs,
            min=int(low) if low else None,
            max=int(high) if high else None,
            unit="characters" if (match["unit"] or "").lower() == "char" else "words",
        )

    def __post_init__(self) -> None:
        if self.min is None and self.max is None:
            raise UsageError("give 'min', 'max' or both.")
        check_range(self.min, self.max)

    def prepare(self) -> None:
        import icu4py.breakers  # noqa: F401  # an import during a run could deadlock with the app's

    def passes_by_absence(self, expected: bool) -> bool:
        return self.max is not None or not expected

    async def run(self, ctx: AnyContext) -> EvaluationReason:
        count = (
            count_words(reading_of(ctx).shown.text) if self.unit == "words" else len(answer_of(ctx).strip())
        )
        return within(count, self.min, self.max, f"the answer has {counted(count, self.unit[:-1])}")


class MaxDuration(BuiltInCheck):
    """The app answered within this many seconds."""

    seconds: float

    example = "2.5"
    version = None
    reads_answer = False

    @classmethod
    def from_csv_line(cls, /, expected: bool | None, tags: set[str], check: str, **kwargs: Any) -> Self:
        if match := _PLAIN_DURATION.fullmatch(check):
            check = str(float(match[1].replace(",", ".")) / (1000 if (match[2] or "").lower() == "ms" else 1))
        return super().from_csv_line(expected, tags, check, **kwargs)

    def __post_init__(self) -> None:
        if not 0 < self.seconds < math.inf:
            raise UsageError("'seconds' must be a number above 0.")

    async def run(self, ctx: AnyContext) -> EvaluationReason:
        if math.isnan(ctx.duration):
            raise NoEvidence("this answer was recorded without its duration")
        holds = ctx.duration <= self.seconds
        held_up = as_context(ctx).reply.held_up
        if not holds and ctx.duration - held_up <= self.seconds:
            raise RagpillError(
                f"the app's own time is not known: of its {ctx.duration:.3f} s, other code blocked the "
                f"event loop for {held_up:.3f} s. Write code that blocks with `def`, not `async def`"
            )
        side = "within" if holds else "over"
        return EvaluationReason(holds, f"the app took {ctx.duration:.3f} s, {side} {self.seconds:g} s")


class MaxTokens(BuiltInCheck):
    """The app used at most this many tokens, input and output together."""

    tokens: int

    example = "2000"
    version = None
    reads_answer = False

    def __post_init__(self) -> None:
        check_range(0, self.tokens)

    async def run(self, ctx: AnyContext) -> EvaluationReason:
        found = evidence(ctx)
        if found.least_tokens is not None:
            least = f"the app used at least {counted(found.least_tokens, 'token')}"
            if found.least_tokens > self.tokens:
                return within(found.least_tokens, None, self.tokens, least)
            raise NoEvidence(
                f"{least}, but what it returned leaves out earlier requests, as the last reply of a tool "
                "loop does. Return Answer(text, tokens=...) with the total, or trace its model"
            )
        usage = found.usage
        if usage is None or usage.has_no_count:
            raise NoEvidence(
                "the app recorded no token counts. Return Answer(text, tokens=...), or trace its model"
            )
        used = f"the app used {counted(usage.total_tokens, 'token')}{_COUNTED_IN[found.tokens_from]}"
        return within(usage.total_tokens, None, self.tokens, used)
