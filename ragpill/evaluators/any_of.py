"""Several rows that count as one check."""

import asyncio
from collections.abc import Sequence

from ragpill.base import BaseEvaluator
from ragpill.base.context import Context
from ragpill.base.metadata import TestCaseMetadata
from ragpill.results.records import Verdict
from ragpill.results.summary import worst_outcome


class AnyOf(BaseEvaluator):
    """Passes if any member does. Each member has its own `expected`."""

    members: list[BaseEvaluator]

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

    async def verdicts(self, ctx: Context, is_global: bool) -> list[Verdict]:
        return self.combine(
            await asyncio.gather(*(member.verdicts(ctx, is_global) for member in self.members))
        )

    def combine(self, found: Sequence[list[Verdict]]) -> list[Verdict]:
        """One verdict from each member's."""
        outcomes = [worst_outcome(verdicts) for verdicts in found]
        reasons = ["; ".join(verdict.reason for verdict in verdicts) for verdicts in found]
        if "passed" in outcomes:
            return [Verdict("passed", True, reasons[outcomes.index("passed")])]
        reason = f"none of {len(found)} alternatives passed: {'; '.join(reasons)}"
        if "error" in outcomes or "failed" in outcomes:
            return [Verdict("error" if "error" in outcomes else "failed", False, reason)]
        return [Verdict("skipped", None, reason)]


def leaves(evaluator: BaseEvaluator) -> Sequence[BaseEvaluator]:
    """The evaluators that do the checking."""
    return evaluator.members if type(evaluator) is AnyOf else (evaluator,)
