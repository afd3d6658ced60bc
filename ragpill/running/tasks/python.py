"""The app under test, as the runner calls it."""

import inspect
import os
import time
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from tenacity import Retrying

from ragpill.common.importing import import_user_module
from ragpill.common.plain import digest, to_plain
from ragpill.common.retrying import is_transient, retry_policy
from ragpill.errors import RagpillError, StopRun, TimedOut, UsageError, describe_error, did_you_mean
from ragpill.running.capture import Recording
from ragpill.running.scheduler import Bounded, Steps
from ragpill.running.user_loop import UserLoop

Task = Callable[..., Any]
History = list[dict[str, Any]]


@dataclass(slots=True)
class Asked:
    """The outcome of calling the app once, before any of it is made plain."""

    began: float
    duration: float
    returned: Any = None
    error: str | None = None
    recording: Recording | None = None


@dataclass(slots=True)
class Caller:
    """Calls the app with a timeout on each try, and tries again after a transient fault."""

    loop: UserLoop
    timeout: float
    retries: int
    await_turn: Callable[[], None] | None = None
    stopping: bool = False

    def ask(self, task: Task, inputs: Any, history: History) -> Steps[Asked]:
        asked, error = yield from self._try(task, inputs, history)
        if error is None or not is_transient(error):
            return asked
        try:
            for attempt in Retrying(**retry_policy(self.retries)):
                if attempt.retry_state.attempt_number > 1:
                    asked, error = yield from self._try(task, inputs, history)
                if error is None or isinstance(error, TimedOut):
                    break
                with attempt:
                    raise error
        except StopRun:
            raise
        except Exception:
            pass  # the last try's error is in `asked`
        return asked

    def _try(self, task: Task, inputs: Any, history: History) -> Steps[tuple[Asked, BaseException | None]]:
        if type(inputs) in (dict, list):
            inputs = copy(inputs)  # a task that pops from it must not change the next attempt's
        call = partial(task, inputs, history=[*history]) if takes_history(task) else partial(task, inputs)
        if self.await_turn:
            self.await_turn()
        if self.stopping:  # it may have begun while this waited for its turn, or to try again
            raise StopRun("the run has ended")
        asked, clock = Asked(time.time(), 0), time.perf_counter()
        with Recording() as asked.recording:
            try:
                returned = (
                    None
                    if (is_async := inspect.iscoroutinefunction(task))
                    else (yield Bounded(call, self.timeout))
                )
                asked.duration = time.perf_counter() - clock
                if is_async or inspect.isawaitable(returned):
                    started = self.loop.start(call if is_async else partial(_same, returned), self.timeout)
                    returned = started.result()
                    asked.duration += started.duration
                if inspect.isgenerator(returned) or inspect.isasyncgen(returned):
                    raise RagpillError(
                        "the task returned a stream. Join its pieces, and return the whole answer."
                    )
                asked.returned = returned
            except Exception as error:
                asked.error, asked.duration = describe_error(error), time.perf_counter() - clock
                return asked, error
        return asked, None


def _same(value: Any) -> Any:
    return value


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


def import_task(spec: str) -> tuple[Task, str]:
    """The function that `FILE.py:FUNC` or `MODULE:FUNC` names, and a name for it that any spelling shares."""
    module_name, _, path = spec.rpartition(":")
    if not module_name or not path:
        raise UsageError(f"the task {spec!r} must be FILE.py:FUNC, MODULE:FUNC or a URL.")
    module = found = import_user_module(module_name)
    for name in path.split("."):
        if not hasattr(found, name):
            raise UsageError(f"{module_name} has no {path!r}.{did_you_mean(name, dir(found))}")
        found = getattr(found, name)
    return found, f"{_place(module)}:{path}"  # type: ignore[return-value]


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
