"""The app under test, as the runner calls it."""

import inspect
import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Self

from pydantic_evals import Case

from ragpill.base.context import Context, History
from ragpill.base.metadata import read_case_metadata, split_inputs
from ragpill.common.importing import folders_chosen_at_import, import_user_module
from ragpill.common.plain import digest, to_plain, to_text
from ragpill.common.stopwatch import Stopwatch
from ragpill.errors import UsageError, describe_error, did_you_mean
from ragpill.results.answers import Evidence
from ragpill.results.records import Reply, Span
from ragpill.results.replies import read_answer
from ragpill.results.returned import Paths
from ragpill.running.capture import Recording
from ragpill.running.capture.evidence import evidence_in
from ragpill.running.run_options import RunOptions
from ragpill.running.tasks.arguments import Task, signature_of
from ragpill.running.tasks.streams import Returned, finished
from ragpill.running.tasks.templates import Template


@dataclass(frozen=True)
class Asking:
    """How the user said that the task is to be called, and its result to be read."""

    template: Template | None
    paths: Paths
    arguments: Mapping[str, Any]  # for every call

    @classmethod
    def of(cls, options: RunOptions) -> Self:
        body = options.get("body")
        paths = Paths(options.get("answer_path"), options.get("sources_path"))
        return cls(None if body is None else Template(body), paths, options.get("arguments") or {})


def call_task(task: Task, case: Case[Any, Any, Any], history: History, asking: Asking) -> Any:
    """Calls the task with a case's inputs. The result may be an awaitable."""
    question, inputs = split_inputs(case.inputs, read_case_metadata(case.metadata))
    args, kwargs = signature_of(task, asking.template).arguments(
        question, {**asking.arguments, **inputs}, history
    )
    return finished(task(*args, **kwargs), question, asking.paths)


def answered(
    case: Case[Any, Any, Any], history: History, result: object, recording: Recording, call: Stopwatch
) -> tuple[Context, list[Span]]:
    """What `call_task` gave or raised, and what the task recorded on the way, as checks will see it."""
    returned, parts = result if isinstance(result, Returned) else (result, None)
    output, spans, tree = None, [], None
    try:
        spans, tree = recording.spans(), recording.span_tree()
        output, reply = read_answer(None if isinstance(returned, Exception) else parts or returned)
        if spans:
            found = reply.evidence or Evidence()
            (found.complete_from if reply.returned_in == "object" else found.fill_from)(evidence_in(spans))
            reply.evidence = None if found == Evidence() else found
        reply.attributes = to_plain(recording.attributes) if recording.attributes else None
        reply.metrics = {to_text(name): float(value) for name, value in recording.metrics.items()} or None
    except Exception as error:  # A result that cannot be read is an error of this attempt, not of the run.
        reply, returned = Reply("", 0, 0, None), returned if isinstance(returned, Exception) else error
    if isinstance(returned, Exception):
        reply.error, returned = to_text(describe_error(returned)), None
    reply.duration = call.ended - call.began
    if parts and parts.first_token_at is not None:
        reply.first_token = parts.first_token_at - call.began
    ctx = Context.of(case, reply, history, tree)
    ctx.returned = returned
    ctx.set_output(output)
    return ctx, spans


class ImportedTask(NamedTuple):
    function: Task
    name: str  # the same however its path was spelled
    folder: Path | None  # the working folder that its module chose, if it chose one


def import_task(spec: str) -> ImportedTask:
    """The function that `FILE.py:FUNC` or `MODULE:FUNC` names."""
    module_name, _, path = spec.rpartition(":")
    if not module_name or not path:
        raise UsageError(f"the task {spec!r} must be FILE.py:FUNC, MODULE:FUNC or a URL.")
    module = found = import_user_module(module_name)
    for name in path.split("."):
        if not hasattr(found, name):
            raise UsageError(f"{module_name} has no {path!r}.{did_you_mean(name, dir(found))}")
        found = getattr(found, name)
    folder = folders_chosen_at_import.get(module.__name__)
    return ImportedTask(found, f"{_place(module)}:{path}", folder)  # type: ignore[arg-type]


def name_of(task: object) -> str:
    """The task's name. A run can be resumed only with a task of the same name."""
    if isinstance(name := getattr(task, "task_name", None), str):
        return name
    if isinstance(task, partial):
        return f"{name_of(task.func)}#{digest(to_plain(task.args), to_plain(task.keywords))}"
    named = task if hasattr(task, "__qualname__") else type(task)
    return f"{_place(inspect.getmodule(named))}:{getattr(named, '__qualname__', '')}"


def _place(module: object) -> str:
    file = getattr(module, "__file__", None)
    if file and Path(file).resolve().is_relative_to(Path.cwd()):
        return Path(os.path.relpath(file)).as_posix()
    return str(getattr(module, "__name__", ""))
