"""Joins the pieces of a stream into what the app would have returned without streaming."""

import time
from collections.abc import Mapping
from dataclasses import replace
from itertools import pairwise
from typing import Any

from ragpill.common.json_path import MISSING, first_at, value_at
from ragpill.common.plain import shorten, to_plain, to_text
from ragpill.errors import RagpillError
from ragpill.results.answers import Answer, ToolCall, read_tool_calls
from ragpill.results.documents import SOURCE_KEYS, answer_key, is_source_key
from ragpill.results.returned.deltas import GrowingReply, final_result, is_bookkeeping
from ragpill.results.returned.events import pieces_in
from ragpill.results.returned.frameworks import framework_result, sources_key_in
from ragpill.results.returned.messages import reply_in, role_of
from ragpill.results.returned.parts import Parts
from ragpill.results.returned.turns import conversation_in
from ragpill.results.returned.unpacking import Paths, unpack

MOST_PIECES = 1_000_000
_ERRORS = ("error", "run_error", "failed", "exception")
_CURSORS = "▌▍█▋|_"
_TOKEN_KEYS = ("token", "delta", "chunk", "data", "token.text", "delta.text", "delta.content")


class Joiner:
    """Joins one stream. Call `add` with each piece, and then `whole` to get the parts of the answer."""

    def __init__(self, question: object, paths: Paths) -> None:
        self._question, self._paths = question, paths
        self._count = 0
        self._first_token_at: float | None = None
        self._texts: list[Any] = []  # all strings, or all bytes
        self._messages: list[Any] = []  # complete messages, and replies that are still growing
        self._state: dict[Any, Any] = {}  # the fields of dict pieces, other than the answer's text
        self._sources: Any = None  # the value found at the user's sources path
        self._final: Any = None  # a piece that holds the whole result
        self._started_tools: list[str] = []  # the names of the tools that LangChain's events report
        self._responses = 0  # how many whole replies of OpenAI's Responses API the stream had
        self._unknown: Any = None  # the latest piece that was not understood, to show in an error
        # The first and the latest dict piece, for as long as each one extends the one before it.
        self._dicts: list[Mapping[Any, Any]] | None = []

    def add(self, piece: Any) -> None:
        self._count += 1
        if self._count > MOST_PIECES:
            raise RagpillError(f"the stream has more than {MOST_PIECES:,} pieces, which is the limit")
        if self._take(piece) and self._first_token_at is None:
            self._first_token_at = time.monotonic()

    def end_with(self, result: Any) -> None:
        """Sets the final result, for a stream that offers one in addition to its pieces."""
        self._final = self._final if result is None else result

    def _take(self, piece: Any) -> bool:
        """Stores a piece according to its kind, and returns whether it had any text."""
        if isinstance(piece, str | bytes | None):
            self._texts += [piece] if piece else []
            return bool(piece)
        if isinstance(piece, tuple) and piece:
            return self._take_from_a_graph(piece)
        kind = to_text(first_at(piece, "type", "event")).lower() if isinstance(piece, Mapping) else ""
        if isinstance(piece, Mapping):
            if piece.get("error") or kind in _ERRORS:
                said = to_text(piece.get("error") or piece)
                raise RagpillError(f"the stream ended in an error: {shorten(said, 300)}")
            if piece.keys() >= {"type", "ns", "data"}:  # version 2 of LangGraph's stream format
                return self._take((kind, piece["data"]))
            if kind == "on_tool_start" and "run_id" in piece and isinstance(piece.get("name"), str):
                self._started_tools.append(piece["name"])
        if self._paths.sources and (found := first_at(piece, self._paths.sources)) is not None:
            self._sources = found
        if (
            self._paths.answer
            and not _is_aside(kind)
            and isinstance(found := value_at(piece, self._paths.answer), str)
        ):
            return self._take(found)
        if isinstance(piece, Answer):
            self._final = piece
            return self._take(piece.text)
        if (final := final_result(piece)) is not None:
            self._final = final
            self._responses += first_at(final, "object") == "response"
            return isinstance(delta := first_at(piece, "delta"), str) and bool(delta)
        if (has_text := self._grow(piece)) is not None:
            return has_text
        if role_of(piece):
            self._messages.append(piece)
        elif isinstance(piece, Mapping):
            return self._take_dict(piece, kind)
        elif framework_result(piece) or reply_in(piece):
            self._final = piece
        else:
            self._unknown = piece
        return False

    def _take_from_a_graph(self, piece: tuple[Any, ...]) -> bool:
        """Takes one of LangGraph's tuples: `(message, metadata)`, or a mode or path followed by data."""
        if role_of(piece[0]):
            return self._take(piece[0])
        return len(piece) > 1 and piece[-2] != "custom" and self._take(piece[-1])

    def _grow(self, piece: Any) -> bool | None:
        """Adds a piece to a model's reply. Returns whether it had text, or `None` if it is not of a reply."""
        latest = self._messages[-1] if self._messages else None
        reply = latest if isinstance(latest, GrowingReply) and latest.goes_on_with(piece) else GrowingReply()
        has_text = reply.add(piece)
        if has_text is None:
            return is_bookkeeping(piece)
        if reply is not latest:
            self._messages.append(reply)
        return has_text

    def _take_dict(self, piece: Mapping[Any, Any], kind: str) -> bool:
        if self._dicts is not None:
            extends = not self._dicts or _extends(piece, self._dicts[-1])
            self._dicts = [*self._dicts[:1], piece] if extends else None
        if isinstance(messages := piece.get("messages"), list):  # a graph's whole state so far
            self._final = piece
            return False
        updates = [update for update in piece.values() if isinstance(update, Mapping | None)]
        if len(updates) == len(piece) and _are_nodes(piece):
            for update in filter(None, updates):
                messages = update.get("messages") or []
                self._messages += messages if isinstance(messages, list) else [messages]
                self._state |= {name: value for name, value in update.items() if name != "messages"}
            self._unknown = piece
            return False
        key = answer_key(piece)
        text = (
            piece[key]
            if key
            else first_at(piece, *(k for k in _TOKEN_KEYS if isinstance(value_at(piece, k), str)))
        )
        if _is_aside(kind) or text == "[DONE]":
            text = None
        kind += "s" if kind in ("source", "document") else ""
        known = self._state.get(kind)
        self._state |= {name: value for name, value in piece.items() if name != key}
        if is_source_key(kind):
            found = first_at(piece, kind, "data", "value")
            more = found if isinstance(found, list) else [found or piece]
            self._state[kind] = [*(known or ()), *more]
        if isinstance(text, str) or role_of(text):
            return self._take(text)
        self._unknown = piece
        return False

    def whole(self) -> Parts:
        if self._texts and (pieces := pieces_in([to_plain(text) for text in self._texts])) is not None:
            inner = Joiner(self._question, self._paths)
            for piece in pieces:
                inner.add(piece)
            return replace(inner.whole(), first_token_at=self._first_token_at)
        if self._final is None and self._dicts and len(self._dicts[-1]) > len(self._dicts[0]):
            self._final = self._dicts[-1]  # a structured answer that grew, as from a JSON parser
        # A graph may stream a message in pieces, and then whole.
        by_id = {first_at(each, "id") or id(each): each for each in self._messages if self._final is None}
        messages = [each.parts() if isinstance(each, GrowingReply) else each for each in by_id.values()]
        if self._final is not None:
            parts = unpack(self._final, self._question, self._paths if self._has_answer_path() else None)
            if isinstance(self._final, Answer):
                parts.answer = self._text()
            parts.lacks_requests |= self._responses > 1
        elif self._texts:
            parts = Parts(self._text())
        elif answer_key(self._state):
            parts = unpack({**self._state, "messages": messages} if messages else self._state, self._question)
        elif messages:
            is_one_reply = len(messages) == 1 and isinstance(messages[0], Parts)
            parts = messages[0] if is_one_reply else conversation_in(messages, self._question) or Parts("")
        elif self._unknown is not None:
            raise RagpillError(
                "found no text in the stream, whose pieces are such as "
                f"{shorten(to_text(self._unknown), 200)}. "
                "Say where a piece has its text with --answer-path"
            )
        else:
            parts = Parts("")
        parts = Parts("", self._sources, first_token_at=self._first_token_at).with_answer(parts)
        if parts.sources is None:
            key = sources_key_in(self._state) or next(filter(is_source_key, self._state), None)
            parts.sources = self._state.get(key)
        if parts.tool_calls is None and (listed := self._state.get("tool_calls")) is not None:
            parts = Parts("", tool_calls=listed).with_answer(parts)
        if self._started_tools:  # these include the calls that added no message to a graph's state
            parts.tool_calls = _with_details(self._started_tools, read_tool_calls(parts.tool_calls or ()))
            parts.tool_calls_from_messages = False
        return parts

    def _has_answer_path(self) -> bool:
        return bool(self._paths.answer) and value_at(self._final, str(self._paths.answer)) is not MISSING

    def _text(self) -> str:
        """Joins the texts, allowing for streams that send all the text so far, or repeat it at the end."""
        texts = self._texts
        if texts and isinstance(texts[0], bytes):
            return str(to_plain(b"".join(texts)))
        if len(texts) > 1 and " " in (last := texts[-1]).strip():
            # The first of many pieces may be a placeholder, such as `Thinking...`.
            shown = [text.rstrip(_CURSORS) for text in texts[len(texts) > 3 :]]
            grows = all(later.startswith(earlier) for earlier, later in pairwise(shown))
            if (grows and shown[-1] != shown[0]) or "".join(texts[:-1]).strip() == last.strip():
                return str(last).removesuffix("▌")
        return "".join(texts)


def _with_details(names: list[str], known: list[ToolCall]) -> list[ToolCall]:
    """A call for each name, with its arguments and result where a known call has them.

    Known calls that match no name come last.
    """
    calls, unmatched = [], list(known)
    for name in names:
        at = next((at for at, call in enumerate(unmatched) if call.name == name), None)
        calls.append(ToolCall(name, None) if at is None else unmatched.pop(at))
    return calls + unmatched


def _is_aside(kind: str) -> bool:
    """Whether an event of this type reports on the app's progress, rather than being part of its answer."""
    words = ("status", "progress", "think", "thought", "reason", "tool", "source", "log", "step", "debug")
    return is_source_key(kind) or any(word in kind for word in words)


def _extends(later: Any, earlier: Any) -> bool:
    if isinstance(later, Mapping) and isinstance(earlier, Mapping):
        return all(name in later and _extends(later[name], value) for name, value in earlier.items())
    if isinstance(later, str) and isinstance(earlier, str):
        return later.startswith(earlier)
    return not isinstance(earlier, str | Mapping)


def _are_nodes(piece: Mapping[Any, Any]) -> bool:
    """Whether this is `{node: update}` from LangGraph, and not a token inside a dict."""
    return not piece.keys() & {"token", "delta", "message", "usage", *SOURCE_KEYS}
