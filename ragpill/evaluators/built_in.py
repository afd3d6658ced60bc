"""What the built-in checks share: their base class, and what they read from their context."""

import json
import re
from contextlib import suppress
from typing import Any, ClassVar

from ragpill.base import BaseEvaluator
from ragpill.base.context import AnyContext, as_context, evidence
from ragpill.common.plain import shorten, to_plain, to_text
from ragpill.errors import NoAnswer, NoEvidence, RagpillError, SkipCheck
from ragpill.reading import Reading
from ragpill.results.answers import Source, ToolCall
from ragpill.results.documents import are_documents, without_documents
from ragpill.results.emptiness import why_no_answer
from ragpill.results.records import Reply

_JSON_ESCAPE = re.compile(r'\\["\\nrt]')

_REASONING_TAG = re.compile(r"<\\?/?\??think|think(?:ing)?\\?>", re.IGNORECASE)

SHOULD_BE_ABSENT = "which should be absent"


class BuiltInCheck(BaseEvaluator):
    # Raise it with any change that can move a verdict, so that comparisons do not blame the app.
    version: ClassVar[str | None] = "3"

    def get_evaluator_version(self) -> str | None:
        return self.version

    def is_unwanted(self, ctx: AnyContext) -> bool:
        """Whether `expected` is false, which the case may also have set."""
        return not self.expectation(as_context(ctx).case_metadata, self.metadata.is_global)

    @property
    def reads_reference(self) -> bool:
        return self.needs_reference


def output_of(ctx: AnyContext) -> Any:
    """The answer as plain data. Raises `NoAnswer` if there is none."""
    return _answer_in(as_context(ctx).reply)


def _answer_in(reply: Reply) -> Any:
    if reason := why_no_answer(reply):
        raise NoAnswer(reason)
    return reply.answer


def answer_of(ctx: AnyContext) -> str:
    """The answer as text. An object becomes JSON without escapes, since `\\n` would hide the next word."""
    whole = output_of(ctx)
    output, documents_at = without_documents(whole)
    is_a_pair = as_context(ctx).reply.output_type == "tuple" and len(whole) == 2
    if is_a_pair and all(isinstance(part, str) for part in whole) and are_documents(whole[1]):
        documents_at = "1"  # as in `return answer, context`
    if documents_at:
        where = "" if documents_at == "$" else f" at {documents_at!r}"
        raise RagpillError(
            f"the app returned an object that holds documents{where}, and its answer cannot be told "
            "from them. "
            "Say where the answer is with --answer-path (in Python, answer_path)"
        )
    if output is not whole:
        output = _answer_in(Reply("", 0, 0, None, output))
    text = to_text(output)
    if isinstance(output, str) or not text.startswith(("{", "[")):
        return text
    return _JSON_ESCAPE.sub(lambda escape: json.loads(f'"{escape[0]}"'), text)


def reading_of(ctx: AnyContext, sought: str = "") -> Reading:
    """The reading that all checks of an answer share. It has the reasoning only if `sought` names its tag."""
    context = as_context(ctx)
    if ("<" in sought or ">" in sought) and _REASONING_TAG.search(sought) and context.reasoning is not None:
        return Reading(to_text(context.reply.output))
    reading: Reading | None = context.shared.get(Reading)
    if reading is None:
        reading = context.shared[Reading] = Reading(answer_of(context))
    return reading


def given_or_reference(given: Any, ctx: AnyContext) -> Any:
    if given is not None:
        return given
    if ctx.expected_output is None:
        raise SkipCheck("check is empty, and this question has no reference")
    return ctx.expected_output


def alternatives_in(reference: object) -> list[str]:
    """The alternatives in a reference: a list or `{"any": [...]}`, also as JSON, or text split at `|`."""
    given = to_plain(reference)
    if isinstance(given, str) and re.match(r'\[\s*"|\{\s*"any"', given):
        with suppress(ValueError):
            given = json.loads(given)
    if isinstance(given, dict) and given.keys() == {"any"}:
        given = given["any"]
    if isinstance(given, str):
        is_a_table = "\n" in given.strip()
        given = [given] if is_a_table else re.split("[|｜]", given)
    texts = (
        _number_text(each) if isinstance(each, float) else to_text(each)
        for each in (given if isinstance(given, list) else [given])
    )
    return [text.strip() for text in texts if text.strip()]


def _number_text(number: float) -> str:
    """pandas holds whole numbers as floats in a column that has gaps."""
    return str(int(number)) if number.is_integer() else str(number)


def given_or_alternatives(given: Any, ctx: AnyContext) -> list[Any]:
    """What a check was given, which is never split, or else the alternatives in the case's reference."""
    value = given_or_reference(given, ctx)
    if given is not None or isinstance(value, int | float):
        return [value]
    return alternatives_in(value) or [value]


def sources_of(ctx: AnyContext) -> list[Source]:
    sources = evidence(ctx).sources
    if sources is None:
        raise NoEvidence(
            "the app recorded no retrieval. Return Answer(text, sources=[...]) from the task, "
            "or trace the retriever with @mlflow.trace(span_type='RETRIEVER')"
        )
    return sources


def tool_calls_of(ctx: AnyContext) -> list[ToolCall]:
    calls = evidence(ctx).tool_calls
    if calls is None:
        raise NoEvidence(
            "the app recorded no tool use. Return Answer(text, tool_calls=[...]) from the task, "
            "or trace the agent with MLflow or OpenTelemetry"
        )
    return calls


def quoted(text: object, width: int = 80) -> str:
    """The text in quotes, for a reason. `repr` would double a pattern's backslashes."""
    return f"'{shorten(to_text(text), width)}'"
