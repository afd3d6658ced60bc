"""Spreads the app's calls and the checks over a Ray cluster.

The run file, the judge and column evaluators stay with the driver, which is why the judge's limits
hold for the whole cluster. Ray places the work and repeats what a dead worker was doing.
"""

import asyncio
import logging
import os
import sys
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

from pydantic_evals import Case

from ragpill.base import BaseEvaluator
from ragpill.base.context import Context, History
from ragpill.common.loops import run_here
from ragpill.common.plain import shorten
from ragpill.errors import NoEvidence, RagpillError, SkipCheck, StopRun, UsageError, describe_error
from ragpill.evaluators.judged import JudgedCheck
from ragpill.results.records import Reply, Span
from ragpill.running.executors.local import LocalExecutor
from ragpill.running.run_options import RunOptions
from ragpill.running.stopping import Stop
from ragpill.running.tasks.python import Task


@contextmanager
def on_ray(local: LocalExecutor, options: RunOptions) -> Iterator["RayExecutor"]:
    address = options["ray"] if isinstance(options["ray"], str) else "local"
    variables = {"RAY_USAGE_STATS_ENABLED": "0"}
    if address == "local" and "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER" not in os.environ:
        variables["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # binds to loopback, on Linux too
    with _environment_with(variables):
        try:
            import ray
        except ImportError:
            raise UsageError(
                "running on Ray needs the extra: pip install '.[ray]' in ragpill's folder."
            ) from None
        if is_ours := not ray.is_initialized():
            more: dict[str, Any] = {"include_dashboard": False} if address == "local" else {}
            # Workers import users' modules from the same paths, once each.
            environment = {"env_vars": {"PYTHONPATH": os.pathsep.join(_users_paths())}}
            try:
                ray.init(address, runtime_env=environment, logging_level=logging.ERROR, **more)
            except (ConnectionError, ValueError) as error:
                raise UsageError(f"cannot reach the Ray cluster: {error}") from None
    try:
        yield RayExecutor(ray, local, options)
    finally:
        if is_ours:
            ray.shutdown()


@contextmanager
def _environment_with(variables: dict[str, str]) -> Iterator[None]:
    earlier = {name: os.environ[name] for name in variables if name in os.environ}
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in variables:
            os.environ.pop(name, None)
        os.environ.update(earlier)


class RayExecutor:
    """Each call goes to a worker, which makes it with a `LocalExecutor` of its own."""

    def __init__(self, ray: Any, local: LocalExecutor, options: RunOptions) -> None:
        self._ray, self._local = ray, local
        self._remote = ray.remote(num_cpus=options["ray_cpus"], num_gpus=options["ray_gpus"], max_calls=0)(
            _work
        )
        given: dict[str, Any] = dict(options)
        kept = {name: given[name] for name in ("timeout", "retries", "concurrency")}
        self._workers_options = cast(RunOptions, kept | {"requests_per_minute": None})

    async def ask(
        self, task: Task, case: Case[Any, Any, Any], history: History
    ) -> tuple[Context, list[Span]]:
        await self._local.await_turn()
        answered = await self._send(_ask, task, replace(case, evaluators=[]), history)
        if isinstance(answered, StopRun):
            raise answered
        if isinstance(answered, Exception):
            return Context.of(case, Reply("", 0, time.time(), 0, error=str(answered)), history), []
        return cast(tuple[Context, list[Span]], answered)

    def check(self, evaluator: BaseEvaluator, ctx: Context, is_global: bool) -> Awaitable[object]:
        if isinstance(evaluator, JudgedCheck):
            return self._local.check(evaluator, ctx, is_global)
        bare = copy(evaluator)
        bare.origin = None  # it refers to the whole sheet
        return asyncio.ensure_future(self._send(_check, bare, ctx, is_global))

    def call(self, function: Callable[[], Any], timeouts: int = 1) -> Awaitable[Any]:
        return self._local.call(function, timeouts)

    async def _send(self, job: Callable[..., Awaitable[Any]], *arguments: Any) -> object:
        try:
            reference = self._remote.remote(self._workers_options, job, *arguments)
        except TypeError as error:
            return StopRun(f"Ray cannot send the task or an evaluator to its workers: {_describe(error)}")
        try:
            return await reference
        except self._ray.exceptions.RayError as error:
            return RagpillError(_describe(error))


def _work(options: RunOptions, job: Callable[..., Awaitable[Any]], *arguments: Any) -> Any:
    async def work() -> Any:
        with LocalExecutor(options, Stop()).opened() as executor:
            return await job(executor, *arguments)

    return run_here(work())


async def _ask(executor: LocalExecutor, *arguments: Any) -> tuple[Context, list[Span]]:
    ctx, spans = await executor.ask(*arguments)
    ctx.returned = None  # it may hold the app's own objects, which cannot be sent
    return ctx, spans


async def _check(executor: LocalExecutor, *arguments: Any) -> object:
    found = await executor.check(*arguments)
    if isinstance(found, Exception) and not isinstance(found, RagpillError | SkipCheck | NoEvidence):
        return RagpillError(describe_error(found))  # not every exception can be unpickled
    return found


def _describe(error: BaseException) -> str:
    return shorten(describe_error(getattr(error, "cause", None) or error), 500)


def _users_paths() -> list[str]:
    installed = (sys.prefix, sys.base_prefix)
    return [str(Path(path).resolve()) for path in sys.path if not path.startswith(installed)]
