"""Spreads the app's calls and the checks over a Ray cluster.

The run file, the judge and column evaluators stay in the main process, so the judge's limits hold for the
whole cluster. Ray places the work, and retries it if a worker dies.
"""

import asyncio
import json
import logging
import os
import sys
import time
import warnings
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import replace
from importlib import import_module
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
from ragpill.running.tasks.arguments import Task

# Ray's autoscaler looks at the waiting work every 5 seconds.
_AUTOSCALER_SECONDS = 12

_WORKERS_OPTIONS = ("timeout", "retries", "concurrency", "body", "answer_path", "sources_path", "arguments")


@contextmanager
def on_ray(local: LocalExecutor, options: RunOptions) -> Iterator["RayExecutor"]:
    address = options["ray"] if isinstance(options["ray"], str) else "local"
    variables = {"RAY_USAGE_STATS_ENABLED": "0"}
    if address == "local" and "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER" not in os.environ:
        variables["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"  # this makes Ray bind to loopback, on Linux too
    with _environment_with(variables):
        try:
            import ray
        except ImportError:
            raise UsageError(
                "running on Ray needs the extra: pip install '.[ray]' in ragpill's folder."
            ) from None
        if is_ours := not ray.is_initialized():
            more: dict[str, Any] = {"include_dashboard": False} if address == "local" else {}
            # Workers get this process's import paths, so that they can import the user's modules.
            environment = {"env_vars": {"PYTHONPATH": os.pathsep.join(_users_paths())}}
            try:
                ray.init(address, runtime_env=environment, logging_level=logging.ERROR, **more)
            except (ConnectionError, ValueError) as error:
                raise UsageError(f"cannot reach the Ray cluster: {error}") from None
    try:
        _refuse_what_no_node_has(ray, options, may_grow=not (is_ours and address == "local"))
        yield RayExecutor(ray, local, options)
    finally:
        if is_ours:
            ray.shutdown()


def _refuse_what_no_node_has(ray: Any, options: RunOptions, *, may_grow: bool) -> None:
    """Refuses a call that is too big for every node. Ray would wait for ever for a larger node to join."""
    cpus, gpus = options["ray_cpus"], options["ray_gpus"]
    wanted = {name: amount for name, amount in (("CPU", cpus), ("GPU", gpus)) if amount}
    asked = f"each call reserves {cpus:g} CPU and {gpus:g} GPU (RAGPILL_RAY_CPUS, RAGPILL_RAY_GPUS)"
    try:
        probe = ray.remote(num_cpus=cpus, num_gpus=gpus)(lambda: None)
    except ValueError as error:
        raise UsageError(f"{asked}, which Ray refuses: {error}") from None
    if gpus > 1 and gpus % 1:
        raise UsageError(f"{asked}, but Ray takes more than one GPU only in whole numbers.")
    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    if any(all(node.get(name, 0) >= amount for name, amount in wanted.items()) for node in nodes):
        return
    sizes = sorted({f"{node.get('CPU', 0):g} CPU and {node.get('GPU', 0):g} GPU" for node in nodes})
    problem = f"{asked}, but no node of the Ray cluster has that much. Its nodes have {'; '.join(sizes)}."
    if not may_grow:
        raise UsageError(problem)
    waiting = probe.remote()  # the autoscaler decides only about work that is waiting
    try:
        # This runs on a worker, since only the cluster's machines are sure to reach Ray's control store.
        ruling = ray.remote(num_cpus=0)(_cannot_grow_to).remote(wanted)
        is_hopeless = ray.get(ruling, timeout=5 * _AUTOSCALER_SECONDS)
    except ray.exceptions.RayError:
        is_hopeless = False
    finally:
        ray.cancel(waiting)
    if is_hopeless:
        raise UsageError(f"{problem} It cannot add such a node.")
    warnings.warn(f"{problem} The run waits for the cluster to add such a node.", stacklevel=1)


def _cannot_grow_to(wanted: dict[str, float]) -> bool:
    """Whether the autoscaler rules out a node with these resources. Ray has no public call for this."""
    ray: Any = import_module("ray")
    messages: Any = import_module("ray.core.generated.autoscaler_pb2")
    status_key = ray._private.ray_constants.DEBUG_AUTOSCALING_STATUS.encode()
    store = ray._raylet.GcsClient(address=ray.get_runtime_context().gcs_address)
    deadline = time.monotonic() + _AUTOSCALER_SECONDS
    while time.monotonic() < deadline:
        # Version 2 of the autoscaler lists what none of its node types can run.
        state = messages.GetClusterStatusReply.FromString(store.get_cluster_status()).autoscaling_state
        if any(dict(request.resources_bundle) == wanted for request in state.infeasible_resource_requests):
            return True
        # Version 1 has no such list. But on a cluster of fixed size, it names a node type after each node.
        status = json.loads(store.internal_kv_get(status_key, None) or "{}")
        if node_types := status.get("autoscaler_report", {}).get("active_nodes"):
            return set(node_types) <= {f"node_{node['NodeID']}" for node in ray.nodes()}
        time.sleep(0.25)
    return False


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
        kept = {name: given[name] for name in _WORKERS_OPTIONS}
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
        bare.origin = None  # the origin refers to the whole sheet, which is too much to send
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
