"""The app under test, as the runner calls it."""

import inspect
import os
from collections.abc import Callable
from copy import copy
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from pydantic_evals import Case

from ragpill.base.context import Context, History
from ragpill.common.importing import folders_chosen_at_import, import_user_module
from ragpill.common.plain import digest, to_plain, to_text
from ragpill.errors import RagpillError, UsageError, describe_error, did_you_mean
from ragpill.results.answers import Evidence
from ragpill.results.records import Reply, Span
from ragpill.results.replies import read_answer
from ragpill.running.capture import Recording
from ragpill.running.capture.evidence import evidence_in

Task = Callable[..., Any]


def arguments_for(task: Task, inputs: Any, history: History) -> tuple[list[Any], dict[str, Any]]:
    if type(inputs) in (dict, list):
        inputs = copy(inputs)  # a task that pops from it must not change the next attempt's
    return [inputs], {"history": [*history]} if takes_history(task) else {}


def answered(
    case: Case[Any, Any, Any], history: History, returned: object, recording: Recording
) -> tuple[Context, list[Span]]:
    """What a task returned or raised, and what it recorded on the way, as checks will see it."""
    if inspect.isgenerator(returned) or inspect.isasyncgen(returned):
        returned = RagpillError("the task returned a stream. Join its pieces, and return the whole answer.")
    output, spans, tree = None, [], None
    try:
        spans, tree = recording.spans(), recording.span_tree()
        output, reply = read_answer(None if isinstance(returned, Exception) else returned)
        if spans:
            found = reply.evidence or Evidence()
            found.fill_from(evidence_in(spans))
            reply.evidence = None if found == Evidence() else found
        reply.attributes = to_plain(recording.attributes) if recording.attributes else None
        reply.metrics = {to_text(name): float(value) for name, value in recording.metrics.items()} or None
    except Exception as error:  # one odd value must not cost more than its attempt
        reply, returned = Reply("", 0, 0, None), returned if isinstance(returned, Exception) else error
    if isinstance(returned, Exception):
        reply.error, returned = to_text(describe_error(returned)), None
    ctx = Context.of(case, reply, history, tree)
    ctx.returned = returned
    ctx.set_output(output)
    return ctx, spans


def takes_history(task: Task) -> bool:
    try:
        return _takes_history(task)
    except TypeError:  # not hashable
        return _takes_history.__wrapped__(task)


@lru_cache(maxsize=64)
def _takes_history(task: Task) -> bool:
    try:
        return "history" in inspect.signature(task).parameters
    except ValueError:  # a built-in without a signature
        return False


def check_signature(task: object) -> None:
    """Refuse what could only fail on every question."""
    if not callable(task):
        raise UsageError(f"the task must be a function of the question, but it is a {type(task).__name__}.")
    try:
        inspect.signature(task).bind("question", **({"history": []} if takes_history(task) else {}))
    except TypeError as error:
        raise UsageError(f"the task must take the question as its one argument: {error}.") from None
    except ValueError:
        pass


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
    """What a resumed run's task must equal."""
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
