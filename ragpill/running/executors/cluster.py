"""Spreads attempts and their grading over a Ray cluster.

The run file, the judge and column evaluators stay with the driver, which is why the judge's limits
hold for the whole cluster. Ray places the work and repeats what a dead worker was doing.
"""

import logging
import os
import sys
import time
from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from ragpill.base import BaseEvaluator
from ragpill.base.context import Context
from ragpill.common.plain import shorten
from ragpill.errors import StopRun, UsageError, describe_error
from ragpill.results.records import Reply, Span, Verdict
from ragpill.running.capture import capturing
from ragpill.running.grading import Slot, grade
from ragpill.running.plan import Item
from ragpill.running.replies import context_of, from_app
from ragpill.running.scheduler import run_steps
from ragpill.running.tasks.python import Caller, History, Task
from ragpill.running.user_loop import UserLoop
from ragpill.settings import Settings


class Cluster:
    def __init__(self, address: str | bool, settings: Settings) -> None:
        self._address = address if isinstance(address, str) else "local"
        self._settings = settings
        self.await_turn: Callable[[], None] | None = None

    def __enter__(self) -> Self:
        os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
        if self._address == "local":
            os.environ.setdefault("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # binds to loopback, on Linux too
        try:
            import ray
        except ImportError:
            raise UsageError(
                "running on Ray needs the extra: pip install '.[ray]' in ragpill's folder."
            ) from None
        self._ray = ray
        self._is_ours = not ray.is_initialized()
        if self._is_ours:
            local: dict[str, Any] = {"include_dashboard": False} if self._address == "local" else {}
            # Workers import users' modules from the same paths, once each.
            environment = {"env_vars": {"PYTHONPATH": os.pathsep.join(_users_paths())}}
            try:
                ray.init(self._address, runtime_env=environment, logging_level=logging.ERROR, **local)
            except (ConnectionError, ValueError) as error:
                raise UsageError(f"cannot reach the Ray cluster: {error}") from None
        resources: dict[str, Any] = {
            "num_cpus": self._settings.ray_cpus,
            "num_gpus": self._settings.ray_gpus,
            "max_calls": 0,
        }
        self._ask = ray.remote(**resources)(_ask)
        self._grade = ray.remote(**resources)(_grade)
        return self

    def __exit__(self, *_: object) -> None:
        if self._is_ours:
            self._ray.shutdown()

    def ask(
        self, task: Task, item: Item, attempt: int, history: History
    ) -> tuple[Reply, list[Span], Context]:
        if self.await_turn:
            self.await_turn()
        bare = Item(replace(item.case, evaluators=[]), item.record, [])
        try:
            answered: tuple[Reply, list[Span], Context] = self._get(self._ask, task, bare, attempt, history)
        except self._ray.exceptions.RayError as error:
            reply = Reply(item.record.case_id, attempt, time.time(), 0, error=_describe(error))
            return reply, [], context_of(item.case, reply, history)
        return answered

    def grade(self, slots: Sequence[Slot], ctx: Context) -> None:
        remote = [slot for slot in slots if not slot.evaluator.uses_judge and not slot.evaluator.is_batch]
        if not remote:
            return
        try:
            found = self._get(self._grade, [Slot(_without_sheet(s.evaluator), s.check) for s in remote], ctx)
        except self._ray.exceptions.RayError as error:
            found = [[Verdict("error", False, _describe(error))] for _ in remote]
        for slot, verdicts in zip(remote, found, strict=True):
            slot.verdicts = verdicts

    def _get(self, function: Any, *arguments: Any) -> Any:
        try:
            reference = function.remote(self._settings.timeout, self._settings.retries, *arguments)
        except TypeError as error:
            raise StopRun(
                f"Ray cannot send the task or an evaluator to its workers: {_describe(error)}"
            ) from None
        return self._ray.get(reference)


def _ask(
    timeout: float, retries: int, task: Task, item: Item, attempt: int, history: History
) -> tuple[Reply, list[Span], Context]:
    with capturing():
        asked = run_steps(Caller(UserLoop(), timeout, retries).ask(task, item.case.inputs, history))
    return from_app(item, attempt, asked, history)


def _grade(timeout: float, _retries: int, slots: list[Slot], ctx: Context) -> list[list[Verdict] | None]:
    with capturing():
        run_steps(grade(slots, ctx, UserLoop(), timeout))
    return [slot.verdicts for slot in slots]


def _without_sheet(evaluator: BaseEvaluator) -> BaseEvaluator:
    bare = copy(evaluator)
    bare.origin = None  # it refers to the whole sheet
    return bare


def _describe(error: BaseException) -> str:
    return shorten(describe_error(getattr(error, "cause", None) or error), 500)


def _users_paths() -> list[str]:
    installed = (sys.prefix, sys.base_prefix)
    return [str(Path(path).resolve()) for path in sys.path if not path.startswith(installed)]
