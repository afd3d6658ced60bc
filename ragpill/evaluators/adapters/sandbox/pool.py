"""The long-lived workers of one file. A worker that dies or is killed is replaced when one is next needed."""

import os
import threading
import time
from functools import cache
from typing import Any

from ragpill.common.plain import printable, to_text
from ragpill.common.stopwatch import Stopwatch, current_stopwatch, stopwatch_paused
from ragpill.errors import RagpillError, UsageError
from ragpill.evaluators.adapters.sandbox.confinement import confinement_for
from ragpill.evaluators.adapters.sandbox.worker import Worker

_MAX_WORKERS = 4
_LOADING_SECONDS = 60
# For a call outside a run, as when pydantic-evals evaluates the dataset itself.
_DEFAULT_TIMEOUT = 120


class Pool:
    def __init__(self, file_name: str, source: str) -> None:
        self._file_name, self._source = file_name, source
        self._description = ""
        self._start_up_seconds = 0.0
        self._begin_empty()

    def _begin_empty(self) -> None:
        self._owner = os.getpid()
        self._changed = threading.Condition()
        self._idle: list[Worker] = []
        self._busy = 0

    def __reduce__(self) -> tuple[Any, ...]:
        """Ray pickles the evaluator for each call. This makes the copies in one process share a pool."""
        return _shared_pool, (self._file_name, self._source)

    def start(self) -> str:
        """Starts the first worker, and returns the function's docstring."""
        self._idle.append(self._new_worker())
        return self._description

    def call(self, arguments: list[Any]) -> Any:
        if self._owner != os.getpid():  # after a fork, the pipes are still the parent's
            self._begin_empty()
        worker, has_turn = None, False
        try:
            # Waiting for a worker, or starting one, does not count towards this check's timeout.
            with stopwatch_paused():
                worker, has_turn = self._await_turn(), True
                if not (worker and worker.is_alive):
                    worker = self._new_worker()
            return worker.ask(current_stopwatch.get() or _started(_DEFAULT_TIMEOUT), arguments=arguments)
        finally:
            if has_turn:
                self._give_back(worker)

    def _await_turn(self) -> Worker | None:
        """Returns an idle worker, or `None` if the caller should start a new one.

        Starting a worker is slow, so this first waits for a busy one for as long as the last start took.
        """
        with self._changed:
            self._changed.wait_for(lambda: self._idle or not self._busy, self._start_up_seconds)
            self._changed.wait_for(lambda: self._busy < _MAX_WORKERS)
            self._busy += 1
            return self._idle.pop() if self._idle else None

    def _give_back(self, worker: Worker | None) -> None:
        with self._changed:
            self._busy -= 1
            if worker and worker.is_alive:
                self._idle.append(worker)
            self._changed.notify_all()

    def _new_worker(self) -> Worker:
        confinement, watch = confinement_for(self._file_name), _started(_LOADING_SECONDS)
        worker = Worker(confinement)
        try:
            worker.ask(watch)  # no user code has run yet, so a failure here is the sandbox's own
        except RagpillError as error:
            said = f"the sandbox did not start: {str(error).rstrip('.')}. {confinement.if_it_cannot_start}"
            raise UsageError(said.strip()) from None
        try:
            docstring = worker.ask(watch, source=self._source, name=self._file_name)
        except RagpillError:
            worker.close()
            raise
        self._description = printable(to_text(docstring))
        self._start_up_seconds = time.monotonic() - watch.began
        return worker


@cache
def _shared_pool(file_name: str, source: str) -> Pool:
    return Pool(file_name, source)


def _started(timeout: float) -> Stopwatch:
    return Stopwatch(timeout, began=time.monotonic())
