"""What a forked child must not inherit from a run: signal handlers, locks and pipes.

Apps fork, most often through `multiprocessing`. A child that kept our SIGTERM handler could not be
ended by its pool, and one that kept a lock or a pipe would hold it after we were killed.
"""

import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

_handlers: list[tuple[int, Any, Any]] = []  # the signal, our handler, and the one before it
_descriptors: list[int] = []
_forking = threading.local()


def in_each_child(reset: Callable[[], object]) -> None:
    """Registers `reset` to run in each forked child, to drop state that belongs to the parent's threads."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=reset)


def on_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


@contextmanager
def handling(number: int, handler: Callable[..., None]) -> Iterator[None]:
    """Handle a signal while the block runs. Only the main thread can, so on others this does nothing."""
    if not on_main_thread() or signal.getsignal(number) in (None, signal.SIG_IGN):
        yield
        return
    entry = number, handler, signal.signal(number, handler)
    _handlers.append(entry)
    try:
        yield
    finally:
        _give_back(*entry)
        _handlers.remove(entry)


def _give_back(number: int, ours: Any, earlier: Any) -> None:
    if signal.getsignal(number) is ours:  # otherwise the app has set one of its own since
        signal.signal(number, earlier)


def close_in_children(descriptor: int) -> Callable[[], None]:
    """Makes forked children let go of a descriptor.

    It returns a function that undoes this. Call that function before you close the descriptor.
    """
    _descriptors.append(descriptor)
    return lambda: _descriptors.remove(descriptor)


def _before_fork() -> None:
    # Our signals are blocked during the fork. One that reached the child before its earlier handlers were put
    # back would be lost.
    _forking.mask = signal.pthread_sigmask(signal.SIG_BLOCK, [number for number, _, _ in _handlers])


def _after_fork() -> None:
    signal.pthread_sigmask(signal.SIG_SETMASK, _forking.mask)


def _after_fork_in_child() -> None:
    for entry in reversed(_handlers):
        _give_back(*entry)
    for descriptor in _descriptors:
        with open(os.devnull, "rb") as nothing:  # noqa: PTH123
            # The descriptor is redirected and not closed, because its owner in the child may still close it.
            os.dup2(nothing.fileno(), descriptor)
    _after_fork()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork_in_child)
