"""Where answers come from: a Python function, a service behind HTTP, or stored answers."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from ragpill.errors import UsageError
from ragpill.running.tasks.arguments import Task
from ragpill.running.tasks.python import name_of
from ragpill.running.tasks.stored import StoredAnswers


@dataclass
class App:
    """The app under test, in exactly one of three forms."""

    task: Task | None = None
    task_factory: Callable[[], Task] | None = None
    answers: StoredAnswers | None = None
    name: str = ""  # a run can be resumed only with an app of the same name
    folder: Path | None = None  # the working folder in which to call it

    def __post_init__(self) -> None:
        given = [form for form in (self.task, self.task_factory, self.answers) if form is not None]
        if len(given) != 1:
            raise UsageError("give exactly one of a task, a task_factory, or recorded answers.")
        if self.task is not None and not callable(self.task):
            kind = type(self.task).__name__
            methods = [name for name in ("invoke", "query", "chat", "run") if hasattr(self.task, name)]
            hint = f" Give one of its methods, such as .{methods[0]}." if methods else ""
            raise UsageError(f"the task must be a function of the question, but it is a {kind}.{hint}")
        self.name = self.name or name_of(given[0])
