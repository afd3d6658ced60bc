"""One confined process, and the line protocol that both languages speak.

A request is a line of JSON, with a random `id` and either `source`, `arguments` or nothing. The reply is
a line that starts with that id, followed by JSON with a `value` or an `error`. All else that the worker
writes was printed by the user's code, and is dropped.
"""

import json
import os
import re
import secrets
import select
import signal
import subprocess
import time
import weakref
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from ragpill.common.forks import close_in_children
from ragpill.common.plain import printable, shorten, to_text
from ragpill.common.stopwatch import Stopwatch
from ragpill.errors import RagpillError, TimedOut
from ragpill.evaluators.adapters.sandbox.confinement import Confinement

_MAX_OUTPUT_MB = 4
_POLL_MS = 20
_STACK_FRAME = re.compile(r"^ +at .*", re.MULTILINE)
# Sets the limits and runs the worker. The shell stays as its parent, because bubblewrap dies with the thread
# that started it, and ragpill's threads come and go.
_LIMITED = 'ulimit -c 0; ulimit -d "$0" 2>/dev/null; "$@"; exit $?'
# Kills the worker when this script's input closes, which happens however ragpill ends, even by SIGKILL. A
# worker in an endless loop would not notice by itself.
_WATCHER = 'read -r _; kill -s KILL -- "-$0"'


class Worker:
    def __init__(self, confinement: Confinement) -> None:
        self._process = process = subprocess.Popen(
            ["/bin/sh", "-c", _LIMITED, str(confinement.memory_mb * 1024), *confinement.command],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=confinement.environment,
            cwd="/",
            start_new_session=True,
        )
        watcher = subprocess.Popen(
            ["/bin/sh", "-c", _WATCHER, str(process.pid)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            env={},
            start_new_session=True,
        )
        assert process.stdin and process.stdout and process.stderr and watcher.stdin
        self._in, self._out, self._err = (p.fileno() for p in (process.stdin, process.stdout, process.stderr))
        os.set_blocking(self._in, False)
        release = close_in_children(watcher.stdin.fileno())
        self.close = weakref.finalize(self, _end, process, watcher, release, os.getpid())

    @property
    def is_alive(self) -> bool:
        return self.close.alive and self._process.poll() is None

    def ask(self, watch: Stopwatch, **request: Any) -> Any:
        """Sends a request and returns its value. Any error but an exception in user code ends the worker."""
        marker = secrets.token_hex(12)
        try:
            line = json.dumps({"id": marker, **request}).encode() + b"\n"
            reply = _parsed(self._exchange(line, marker.encode(), watch))
        except BaseException:
            self.close()
            raise
        if reply.get("is_fatal"):
            self.close()
        if "error" in reply:
            raise RagpillError(_one_line(reply["error"]))
        return reply.get("value")

    def _exchange(self, request: bytes, marker: bytes, watch: Stopwatch) -> bytes:
        """Sends a line and reads the reply. It never blocks on a pipe, so a stuck worker still times out."""
        unsent, out, err = memoryview(request), bytearray(), bytearray()
        open_streams = {self._out: out, self._err: err}
        poll = select.poll()
        poll.register(self._in, select.POLLOUT)
        for stream in open_streams:
            poll.register(stream, select.POLLIN)
        while not watch.ended and not watch.has_overrun(time.monotonic()):
            for stream, _ in poll.poll(_POLL_MS):
                if stream == self._in:
                    if not (unsent := self._send(unsent)):
                        poll.unregister(stream)
                elif chunk := os.read(stream, 2**16):
                    open_streams[stream] += chunk
                else:
                    poll.unregister(stream)
                    del open_streams[stream]
            if len(out) + len(err) > _MAX_OUTPUT_MB * 2**20:
                raise RagpillError(f"it printed or returned more than {_MAX_OUTPUT_MB} MB")
            if (start := out.find(marker)) >= 0 and (end := out.find(b"\n", start)) >= 0:
                return bytes(out[start + len(marker) : end])
            if not open_streams:
                raise RagpillError(self._how_it_ended(err.decode(errors="replace")))
        raise TimedOut(f"timed out after {watch.timeout:g} s")

    def _send(self, unsent: memoryview) -> memoryview:
        """Writes as much as the pipe takes, and returns the rest."""
        try:
            return unsent[os.write(self._in, unsent) :]
        except BlockingIOError:
            return unsent
        except BrokenPipeError:  # the worker has ended, and its output says why
            return unsent[:0]

    def _how_it_ended(self, printed: str) -> str:
        self.close()
        if "out of memory" in printed.lower():
            return "it ran out of memory"
        ending = f"its process ended with exit code {self._process.returncode}"
        last_words = _STACK_FRAME.sub("", printed[-5000:]).strip()[-300:]
        return f"{ending}: {_one_line(last_words)}" if last_words else ending


def _parsed(line: bytes) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        if isinstance(reply := json.loads(line), dict):
            return reply
    raise RagpillError("its reply could not be read")


def _one_line(said: object) -> str:
    return printable(shorten(to_text(said), 500))


def _end(
    process: subprocess.Popen[bytes],
    watcher: subprocess.Popen[bytes],
    release: Callable[[], None],
    owner: int,
) -> None:
    if os.getpid() != owner:  # a forked child must leave its parent's workers running
        return
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
    watcher.kill()
    release()
    with watcher, process:  # closes their pipes, and waits for them
        pass
