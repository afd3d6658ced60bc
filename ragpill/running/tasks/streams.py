"""Reads a task's stream to its end, as part of the call, so that the timeout covers all of it."""

import asyncio
import inspect
import time
from collections.abc import Awaitable, Iterable
from contextlib import AsyncExitStack, ExitStack
from contextvars import copy_context
from typing import Any, NamedTuple

from ragpill.common.loops import in_daemon_thread
from ragpill.common.stopwatch import current_stopwatch
from ragpill.errors import TimedOut
from ragpill.results.returned import Parts, Paths, unpack
from ragpill.results.returned.chunks import Joiner
from ragpill.results.returned.unpacking import is_stream, payload


class Returned(NamedTuple):
    """What a task returned, and its parts. For a stream, `given` is `None`, since reading uses it up."""

    given: Any
    parts: Parts


def finished(returned: Any, question: object, paths: Paths) -> str | Returned | Awaitable[str | Returned]:
    """Takes apart what a task returned, reading any stream. Returns a coroutine if that needs awaiting."""
    if type(returned) is str and not any(paths):
        return returned
    if inspect.isawaitable(returned):
        return _after_awaiting(returned, question, paths)
    around, joiner = _taken_apart(returned, question, paths)
    if joiner is None:
        return Returned(returned, around)
    return _join_async(around, joiner) if _is_async(around.answer) else _join(around, joiner)


async def _after_awaiting(returned: Any, question: object, paths: Paths) -> str | Returned:
    while inspect.isawaitable(returned):
        returned = await returned
    if type(returned) is str and not any(paths):
        return returned
    around, joiner = _taken_apart(returned, question, paths)
    if joiner is None:
        return Returned(returned, around)
    if _is_async(around.answer):
        return await _join_async(around, joiner)
    # A synchronous stream would block the event loop between its pieces, so a thread reads it.
    return await asyncio.wrap_future(in_daemon_thread(copy_context().run, _join, around, joiner))


def _taken_apart(returned: Any, question: object, paths: Paths) -> tuple[Parts, Joiner | None]:
    if is_stream(returned := payload(returned)):  # for a stream, the paths apply to each piece
        return Parts(returned), Joiner(question, paths)
    parts = unpack(returned, question, paths)
    return parts, Joiner(question, Paths()) if is_stream(parts.answer) else None


def _is_async(stream: object) -> bool:
    is_sync = hasattr(stream, "__next__") or hasattr(stream, "__enter__")
    return not is_sync and (hasattr(stream, "__aiter__") or hasattr(stream, "__aenter__"))


def _join(around: Parts, joiner: Joiner) -> Returned:
    stream = around.answer
    with ExitStack() as stack:
        if hasattr(stream, "__enter__"):
            stream = stack.enter_context(stream)
        elif inspect.isgenerator(stream):
            stack.callback(stream.close)
        if hasattr(stream, "stream_response"):  # a streamed run of pydantic-ai
            _read((response.text for response in stream.stream_response(debounce_by=None)), joiner)
            joiner.end_with(_AgentRun(stream.get_output(), stream))
        else:
            _read(stream, joiner)
    return Returned(None, around.with_answer(joiner.whole()))


def join_pieces(pieces: Iterable[Any], joiner: Joiner) -> Parts:
    _read(pieces, joiner)
    return joiner.whole()


def _read(pieces: Iterable[Any], joiner: Joiner) -> None:
    watch = current_stopwatch.get()
    for piece in pieces:
        if watch and watch.has_overrun(time.monotonic()):  # a thread cannot be stopped from outside
            raise TimedOut(f"timed out after {watch.timeout:g} s")
        joiner.add(piece)


async def _join_async(around: Parts, joiner: Joiner) -> Returned:
    stream = around.answer
    async with AsyncExitStack() as stack:
        if hasattr(stream, "__aenter__"):
            stream = await stack.enter_async_context(stream)
        elif inspect.isasyncgen(stream):
            stack.push_async_callback(stream.aclose)
        if hasattr(stream, "stream_response"):
            async for response in stream.stream_response(debounce_by=None):
                joiner.add(response.text)
            joiner.end_with(_AgentRun(await stream.get_output(), stream))
        else:
            async for piece in stream:
                joiner.add(piece)
            if isinstance(getattr(type(stream), "result", None), property):  # a Haystack pipeline's stream
                joiner.end_with(stream.result)
    return Returned(None, around.with_answer(joiner.whole()))


class _AgentRun:
    """pydantic-ai's streamed result, in the shape of its finished one."""

    def __init__(self, output: object, streamed: Any) -> None:
        self.output, self.usage, self._messages = output, streamed.usage, streamed.new_messages()

    def new_messages(self) -> Any:
        return self._messages
