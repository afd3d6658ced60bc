"""Several checks that count as one."""

import asyncio
from collections.abc import Mapping, Sequence
from typing import Any

from pydantic_evals.evaluators import EvaluatorSpec

from ragpill.base import BaseEvaluator, classes_by_saved_name
from ragpill.base.context import Context
from ragpill.base.metadata import TestCaseMetadata
from ragpill.base.parameters import Parameter, parse_json_check
from ragpill.base.placement import global_evaluator_ids
from ragpill.common.plain import to_text
from ragpill.errors import UsageError
from ragpill.results.records import NO_EVIDENCE, Verdict
from ragpill.results.summary import saw_nothing, worst_outcome


class AnyOf(BaseEvaluator):
    """One of these checks passes. Rows that share a label in the `any_of` column become one of these."""

    # Each member is an evaluator with its own `expected`. A dataset's file gives their specs instead.
    members: list[Any]

    example = '{"Contains": "a month", "Number": "30"}'

    def __post_init__(self) -> None:
        if self.expected is False:
            raise UsageError("this cannot have expected=false. Give each check a row of its own instead.")
        self.members = [m if isinstance(m, BaseEvaluator) else _from_spec(m) for m in self.members]

    @classmethod
    def parameters(cls) -> Mapping[str, Parameter]:
        return {}

    @classmethod
    def read_members(cls, check: str) -> list[tuple[str, str]]:
        """Each member's `test_type` and `check`, from a cell."""
        members = [(test_type, to_text(own)) for test_type, own in (parse_json_check(check) or {}).items()]
        if not members:
            raise UsageError(f"check must give each test_type with its own check, such as {cls.example}.")
        return members

    def describe(self) -> tuple[str, str]:
        described = ((member.expected, *member.describe()) for member in self.members)
        parts = (f"{'not ' * (wanted is False)}{kind} {check}".strip() for wanted, kind, check in described)
        return "AnyOf", " OR ".join(sorted(parts))

    def get_evaluator_version(self) -> str | None:
        return (
            ", ".join(sorted({v for member in self.members if (v := member.get_evaluator_version())})) or None
        )

    def expectation(self, case: TestCaseMetadata | None, is_global: bool) -> bool:
        return True

    def combine(self, found: Sequence[list[Verdict]]) -> list[Verdict]:
        """Makes one verdict of the members' verdicts."""
        outcomes = [worst_outcome(verdicts) for verdicts in found]
        reasons = ["; ".join(verdict.reason for verdict in verdicts) for verdicts in found]
        if "passed" in outcomes:
            return [Verdict("passed", True, reasons[outcomes.index("passed")])]
        reason = f"none of {len(found)} alternatives passed: {'; '.join(reasons)}"
        details = (
            NO_EVIDENCE if saw_nothing([verdict for verdicts in found for verdict in verdicts]) else None
        )
        if "error" in outcomes or "failed" in outcomes:
            return [Verdict("error" if "error" in outcomes else "failed", False, reason, details=details)]
        return [Verdict("skipped", None, reason, details=details)]

    async def _verdicts(self, ctx: Context, is_global: bool) -> list[Verdict]:
        global_evaluator_ids.set(frozenset(map(id, self.members if is_global else ())))
        return self.combine(
            await asyncio.gather(*(member._verdicts(ctx, is_global) for member in self.members))
        )

    def _serialization_spec(self) -> EvaluatorSpec:
        members = [member._serialization_spec() for member in self.members]
        return self._spec(self.get_serialization_name(), {"members": members})


def _from_spec(saved: Any) -> BaseEvaluator:
    spec = EvaluatorSpec.model_validate(saved)
    if spec.name not in classes_by_saved_name:
        raise UsageError(f"{spec.name!r} is not among the custom_evaluator_types.")
    return classes_by_saved_name[spec.name](**spec.kwargs)


def leaves(evaluator: BaseEvaluator) -> Sequence[BaseEvaluator]:
    """The evaluators that do the checking: the members of an `AnyOf`, or else the evaluator itself."""
    if type(evaluator) is AnyOf:
        return [leaf for member in evaluator.members for leaf in leaves(member)]
    return (evaluator,)
