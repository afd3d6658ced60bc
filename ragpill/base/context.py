"""The context that an evaluator's `run` receives."""

import math
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any, Self, TypeAlias

from pydantic_evals import Case
from pydantic_evals.evaluators import EvaluatorContext
from pydantic_evals.otel import SpanTree, SpanTreeRecordingError

from ragpill.base.metadata import TestCaseMetadata, read_case_metadata, split_inputs
from ragpill.common.plain import to_text
from ragpill.errors import NoAnswer
from ragpill.results.answers import Evidence, Usage
from ragpill.results.emptiness import is_opaque, why_no_answer
from ragpill.results.reasoning import split_reasoning
from ragpill.results.records import Reply, with_inputs
from ragpill.results.replies import as_returned, metrics_of, read_answer

AnyContext: TypeAlias = EvaluatorContext[Any, Any, Any]
History = list[dict[str, Any]]

_LINK = "_ragpill_context"
_NO_SPANS = SpanTreeRecordingError("the app recorded no OpenTelemetry spans for this answer")


@dataclass(kw_only=True, repr=False, eq=False)
class Context(EvaluatorContext[Any, Any, Any]):
    """A `Reply` and its case, in the form that pydantic-evals gives to evaluators.

    `output` is the answer alone, without an `Answer` or dict around it, and without a model's reasoning.
    """

    reply: Reply
    any_output: Any = None  # the output with any reasoning, and even if it is `None` or blank
    history: History = field(default_factory=list)
    judge_usage: Usage = field(default_factory=Usage)
    # The task's result and the case's metadata, both unchanged. `returned` is `None` if only the stored reply
    # is left.
    returned: Any = field(default=None, repr=False)
    given_metadata: Any = field(default=None, repr=False)
    # A cache for work that several checks of one answer share, such as normalised text.
    shared: dict[object, Any] = field(default_factory=dict, repr=False)

    @classmethod
    def of(
        cls, case: Case[Any, Any, Any], reply: Reply, history: History, span_tree: SpanTree | None = None
    ) -> Self:
        ctx = cls(
            name=case.name,
            inputs=case.inputs,
            metadata=read_case_metadata(case.metadata) or case.metadata,
            expected_output=case.expected_output,
            output=reply.output,
            duration=math.nan if reply.duration is None else reply.duration,
            _span_tree=_NO_SPANS if span_tree is None else span_tree,
            attributes=dict(reply.attributes or ()),
            metrics=metrics_of(reply),
            reply=reply,
            history=history,
            given_metadata=case.metadata,
        )
        ctx.set_output(reply.output)
        return ctx

    def set_output(self, output: Any) -> None:
        """Sets `output`. With no answer it stays unset, so that a check that reads it gets `NoAnswer`."""
        self.output = self.any_output = output
        answer, reasoning = split_reasoning(self.reply.output)
        if reasoning is not None:
            self.output = answer
        # An object that has no text is still kept if it has attributes, which a user's check may read.
        has_attributes = output is not self.reply.output and is_opaque(self.reply) and _has_attributes(output)
        if why_no_answer(self.reply) and not has_attributes:
            del self.output

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            raise NoAnswer(why_no_answer(self.reply)) if name == "output" else AttributeError(name)

    def __repr__(self) -> str:
        return f"Context(inputs={self.inputs!r}, output={self.any_output!r})"

    @property
    def reasoning(self) -> str | None:
        return self.reply.reasoning

    @property
    def case_metadata(self) -> TestCaseMetadata | None:
        return self.metadata if isinstance(self.metadata, TestCaseMetadata) else None

    @property
    def question(self) -> Any:
        return split_inputs(self.inputs, self.metadata)[0]

    @property
    def keywords(self) -> dict[str, Any]:
        """The inputs besides the question."""
        return split_inputs(self.inputs, self.metadata)[1]

    @property
    def asked(self) -> str:
        """The question with its other inputs, as the judge is shown it."""
        return with_inputs(to_text(self.question), self.keywords)

    @property
    def evidence(self) -> Evidence:
        return self.reply.evidence or Evidence()

    def as_given(self) -> AnyContext:
        """The context that pydantic-evals itself would pass. `as_context` turns it back into this one."""
        output = as_returned(self.reply, self.any_output) if self.returned is None else self.returned
        given = EvaluatorContext(**_values(self), output=output, metadata=self.given_metadata)
        vars(given)[_LINK] = self
        return given


def _values(ctx: AnyContext) -> dict[str, Any]:
    return {
        f.name: getattr(ctx, f.name) for f in fields(EvaluatorContext) if f.name not in ("output", "metadata")
    }


def _has_attributes(output: object) -> bool:
    return bool(getattr(output, "__dict__", None) or getattr(output, "__slots__", None))


def as_context(ctx: AnyContext) -> Context:
    """Converts a pydantic-evals context to a `Context`, which all evaluators of the case then share."""
    if isinstance(ctx, Context):
        return ctx
    known: Context | None = vars(ctx).get(_LINK)
    if known is None:
        metadata = read_case_metadata(ctx.metadata) or ctx.metadata
        output, reply = read_answer(ctx.output, split_inputs(ctx.inputs, metadata)[0])
        known = vars(ctx)[_LINK] = Context(**_values(ctx), output=output, metadata=metadata, reply=reply)
        known.set_output(output)
    return known


def evidence(ctx: AnyContext) -> Evidence:
    """The `sources`, `tool_calls` and `usage` of the attempt that is being checked.

    Each is `None` if the app left no record of it.

    Args:
        ctx: The context that the evaluator's `run` received.
    """
    return as_context(ctx).evidence
