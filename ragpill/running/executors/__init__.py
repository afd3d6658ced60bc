"""The one seam behind which users' code runs: in this process (`local`), or on Ray (`cluster`)."""

from collections.abc import Awaitable, Callable
from typing import Any, Protocol

from pydantic_evals import Case

from ragpill.base import BaseEvaluator
from ragpill.base.context import Context, History
from ragpill.results.records import Span


class Executor(Protocol):
    """Each call is bound by the run's timeout. What users' code raises comes back as a value."""

    async def ask(
        self, task: Callable[..., Any], case: Case[Any, Any, Any], history: History
    ) -> tuple[Context, list[Span]]:
        """Ask the app, again after a transient fault, and give its reply with the spans that it made."""

    def check(self, evaluator: BaseEvaluator, ctx: Context, is_global: bool) -> Awaitable[object]:
        """Start an evaluator's `run` at once. The result is what that returned or raised."""

    def call(self, function: Callable[[], Any], timeouts: int = 1) -> Awaitable[Any]:
        """Start any other code of the user's, in this process, with that many times the timeout."""
