"""Changes to other libraries that last only as long as some run needs them."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import wrapt


class Patches:
    """Wraps methods of other libraries, and restores them when the last open `applied` block ends."""

    def __init__(self, apply: Callable[[], None]) -> None:
        self.users = 0
        self._apply = apply
        self._made: dict[tuple[type, str], tuple[Any, Any]] = {}  # the original method, and our wrapper
        self._lock = threading.Lock()

    def wrap(self, owner: type, name: str, wrapper: Callable[..., Any]) -> None:
        if (owner, name) not in self._made:
            self._made[owner, name] = vars(owner)[name], wrapt.wrap_function_wrapper(owner, name, wrapper)

    @contextmanager
    def applied(self) -> Iterator[None]:
        with self._lock:
            self.users += 1
        try:
            with self._lock:
                self._apply()
            yield
        finally:
            with self._lock:
                self.users -= 1
                if not self.users:
                    self._undo()

    def _undo(self) -> None:
        for (owner, name), (before, ours) in list(self._made.items()):
            # If another library has wrapped ours since, ours must stay. It does nothing outside a run.
            if vars(owner)[name] is ours:
                setattr(owner, name, before)
            del self._made[owner, name]
