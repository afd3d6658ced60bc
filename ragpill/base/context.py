"""The context that an evaluator's `run` receives."""

from dataclasses import dataclass, field, fields
from typing import Any

from pydantic_evals.evaluators import EvaluatorContext

from ragpill.base.metadata import TestCaseMetadata
from ragpill.results.answers import Evidence, Usage, split_output


@dataclass(kw_only=True)
class Context(EvaluatorContext[Any, Any, Any]):
    """pydantic-evals' context, with `output` unwrapped from an `Answer` and the evidence beside it."""

    evidence: Evidence
    history: list[dict[str, Any]] = field(default_factory=list)
    judge_usage: Usage = field(default_factory=Usage)
    # For work that several checks of one answer share, such as normalised text.
    shared: dict[object, Any] = field(default_factory=dict, repr=False)

    @property
    def case_metadata(self) -> TestCaseMetadata | None:
        return self.metadata if isinstance(self.metadata, TestCaseMetadata) else None


def as_context(ctx: EvaluatorContext[Any, Any, Any]) -> Context:
    """The `Context` for one of pydantic-evals' own: the same one for all evaluators of a case."""
    if isinstance(ctx, Context):
        return ctx
    known: Context | None = vars(ctx).get("_ragpill_context")
    if known is None:
        output, found = split_output(ctx.output)
        values = {f.name: getattr(ctx, f.name) for f in fields(EvaluatorContext)} | {"output": output}
        known = vars(ctx)["_ragpill_context"] = Context(**values, evidence=found)
    return known


def evidence(ctx: EvaluatorContext[Any, Any, Any]) -> Evidence:
    """The `sources`, `tool_calls` and `usage` of the attempt that is being checked."""
    return as_context(ctx).evidence
