"""Checks that compare the answer as a whole."""

import json
import re
from typing import Any, Self

from pydantic_evals.evaluators import EvaluationReason
from rapidfuzz.distance import Indel

from ragpill.base.context import AnyContext, as_context
from ragpill.base.parameters import parse_json_check
from ragpill.base.verdicts import Finding
from ragpill.common.plain import to_plain, to_text
from ragpill.errors import RagpillError, UsageError
from ragpill.evaluators.built_in import (
    BuiltInCheck,
    alternatives_in,
    given_or_reference,
    output_of,
    quoted,
    reading_of,
)
from ragpill.reading import Reading, reading_of_source
from ragpill.reading.characters import fold, plain_form
from ragpill.reading.json_blocks import whole_json
from ragpill.reading.phrase_search import find_phrase
from ragpill.reading.striking import may_be_struck
from ragpill.results.emptiness import is_hollow, why_no_answer

_OPENING, _CLOSING = "\"'¡ ", "\"'.!。।۔։ "
_PLAIN_NUMBER = re.compile(r"-?(?:0|[1-9]\d{0,14})(?:\.\d+)?")


def _bare(folded: str) -> str:
    """The text without the quotation marks around it and the full stop that ends it."""
    return folded.lstrip(_OPENING).rstrip(_CLOSING) or folded


def _as_data(value: Any) -> Any:
    """The value as an object or a list, even if it is written as JSON. `None` if it is neither."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[", "```")):
        try:
            value = whole_json(value)
        except ValueError:
            return None
    return value if isinstance(value, dict | list) else None


def _same_data(a: Any, b: Any, case_sensitive: bool) -> bool:
    if isinstance(a, dict) and isinstance(b, dict):
        return a.keys() == b.keys() and all(_same_data(a[key], b[key], case_sensitive) for key in a)
    if isinstance(a, list) and isinstance(b, list):
        return len(a) == len(b) and all(_same_data(x, y, case_sensitive) for x, y in zip(a, b, strict=True))
    if isinstance(a, str) and isinstance(b, str) and not case_sensitive:
        return fold(a) == fold(b)
    return bool(a == b) and isinstance(a, bool) == isinstance(b, bool)


def whole_answers(given: Any, ctx: AnyContext) -> list[Any]:
    """The answers that would be right: what a check was given, or else the reference and its alternatives.

    A reference that is a JSON object is one answer, unless it is `{"any": [...]}`.
    """
    whole = to_plain(given_or_reference(given, ctx))
    data = _as_data(whole)
    if given is not None or (isinstance(data, dict) and data.keys() != {"any"}):
        return [whole]
    alternatives = alternatives_in(whole) if isinstance(whole, str | list | dict) else []
    return [*(each for each in alternatives if each != whole), whole]


class Equals(BuiltInCheck):
    """The whole answer is this text or this JSON, apart from case, spacing, markup and a full stop."""

    value: Any = None
    case_sensitive: bool = False

    example = "Yes"
    when_unwanted = "which it should not be"

    @classmethod
    def from_csv_line(cls, /, expected: bool | None, tags: set[str], check: str, **kwargs: Any) -> Self:
        given = parse_json_check(check)
        if given and not given.keys() & cls.parameters().keys():
            check = json.dumps({"value": json.dumps(given, ensure_ascii=False)})
        return super().from_csv_line(expected, tags, check, **kwargs)

    @property
    def needs_reference(self) -> bool:
        return self.value is None

    async def run(self, ctx: AnyContext) -> EvaluationReason:
        *alternatives, whole = whole_answers(self.value, ctx)
        output = output_of(ctx)
        if self._is_equal(whole, ctx):
            return EvaluationReason(True, f"the answer is {quoted(whole)}")
        for wanted in alternatives:
            if not self._is_equal(wanted, ctx):
                continue
            if isinstance(_as_data(whole), list):
                raise RagpillError(
                    f"the answer is one item of the reference {quoted(whole)}, and it is not clear whether "
                    "the whole list is wanted. If one item is enough, put | between them"
                )
            return EvaluationReason(True, f"the answer is {quoted(wanted)}")
        return EvaluationReason(False, f"the answer is {quoted(output)}, not {quoted(whole)}")

    def _is_equal(self, wanted: Any, ctx: AnyContext) -> bool:
        output = output_of(ctx)
        if not isinstance(wanted, str) and not isinstance(output, str):
            return _same_data(output, wanted, True)
        if (data := _as_data(wanted)) is not None and (given := _as_data(output)) is not None:
            return _same_data(given, data, self.case_sensitive)
        if type(output) in (int, float) and _PLAIN_NUMBER.fullmatch(wanted):
            return bool(output == float(wanted))
        text = to_text(wanted)
        reading = reading_of(ctx, text)
        return self._reads_as(text, reading if may_be_struck(text) else reading.standing)

    def _reads_as(self, wanted: str, reading: Reading) -> bool:
        def bare(text: str) -> str:
            return _bare(fold(text, case_sensitive=self.case_sensitive))

        shown, typed = bare(reading.shown.text), _bare(plain_form(wanted, self.case_sensitive))
        if typed in (shown, bare(reading.written.text)):
            return True
        if not shown or len(shown) > 20 * len(typed):
            return False
        found = find_phrase(wanted, reading, case_sensitive=self.case_sensitive)
        is_plural = shown.endswith("s") and not typed.endswith("s") and typed[-4:] == shown[-5:-1]
        return bool(found and _bare(found.text) == shown and not is_plural)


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
        answer = _bare(reading_of(ctx).standing.folded.text)
        scores = {
            text: round(
                Indel.normalized_similarity(_bare(reading_of_source(text).standing.folded.text), answer), 9
            )
            for text in map(to_text, whole_answers(self.value, ctx))
        }
        wanted = max(scores, key=scores.__getitem__)
        score = scores[wanted]
        side = "at least" if score >= self.min else "below"
        reason = f"the similarity to {quoted(wanted)} is {score:.3f}, {side} {self.min:g}"
        return Finding(score >= self.min, reason, score=score)


class NotEmpty(BuiltInCheck):
    """The answer has something other than spaces."""

    def passes_by_absence(self, expected: bool) -> bool:
        return False

    async def run(self, ctx: AnyContext) -> EvaluationReason:
        reply = as_context(ctx).reply
        if not why_no_answer(reply) and not is_hollow(reply.answer):
            return EvaluationReason(True, "the answer is not empty")
        return EvaluationReason(False, "the answer is empty")
