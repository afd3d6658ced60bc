"""Builds one reply of a model from the pieces in which clients and frameworks stream it."""

from collections import defaultdict
from typing import Any

from ragpill.common.json_path import MISSING, first_at, value_at
from ragpill.errors import RagpillError
from ragpill.results.answers import ModelCall
from ragpill.results.returned.messages import ended, model_calls_in, model_calls_of, text_of
from ragpill.results.returned.parts import Parts

_ANTHROPIC_EVENTS = ("message_start", "content_block_start", "content_block_delta", "message_delta")
# The clients' helpers add events that repeat what the raw ones have said.
_REPEATS = ("content.", "refusal.", "tool_calls.", "logprobs.", "content_block_stop", "message_stop", "ping")
_ANTHROPIC_REPEATS = ("text", "input_json", "thinking", "signature", "citation")


def final_result(piece: Any) -> Any:
    """The whole result so far, if the piece carries it."""
    kind = first_at(piece, "type", "event_kind", "event")
    if kind in ("response.completed", "response.incomplete", "response.failed"):
        return first_at(piece, "response")
    if kind == "agent_run_result":  # pydantic-ai
        return piece.result
    if kind in ("on_chain_end", "on_chat_model_end") and not first_at(piece, "parent_ids"):  # LangChain
        return first_at(piece, "data.output")
    is_llama_index = value_at(piece, "delta") is not MISSING and value_at(piece, "raw") is not MISSING
    return piece if is_llama_index and not hasattr(piece, "current_agent_name") else None


def is_bookkeeping(piece: Any) -> bool | None:
    """Recognises a piece that adds nothing to the final answer, such as a repeat of earlier pieces.

    Returns `None` for any other piece. Otherwise returns whether the piece showed text to the user, which
    matters for the time to the first token.
    """
    kind = first_at(piece, "type", "event_kind", "event")
    if hasattr(piece, "signature_field_name"):  # DSPy, which sends its whole prediction last
        return piece.signature_field_name not in ("reasoning", "next_thought")
    if hasattr(piece, "event_kind") or (first_at(piece, "run_id") and str(kind).startswith("on_")):
        return bool(text_of(first_at(piece, "data.chunk.content")))
    is_a_repeat = kind in _ANTHROPIC_REPEATS and not isinstance(piece, dict)
    return False if is_a_repeat or str(kind).startswith(_REPEATS) else None


class GrowingReply:
    def __init__(self) -> None:
        self.id: object = None
        self._texts: list[str] = []
        self._thoughts: list[str] = []
        self._calls: defaultdict[object, dict[str, Any]] = defaultdict(lambda: {"name": "", "arguments": []})
        self._usage: ModelCall | None = None
        self._names: dict[str, object] = {"model": None, "provider": None}
        self._ending: object = None
        self._must_end = False  # whether this format always marks the end of a complete reply

    def goes_on_with(self, piece: Any) -> bool:
        """Whether the piece continues this reply. An agent may stream several replies in a row."""
        if first_at(piece, "type") in ("message_start", "response.created"):
            return False
        if hasattr(piece, "event_kind"):
            return not (piece.event_kind == "part_start" and piece.index == 0)
        new_id = first_at(piece, "id")
        return not (self._ending and new_id and self.id and new_id != self.id)

    def add(self, piece: Any) -> bool | None:
        """Adds a piece. Returns whether it had any text, or `None` if it is not a piece of a reply."""
        known, kind = len(self._texts), first_at(piece, "type", "event_kind")
        if kind == "chunk" and first_at(piece, "chunk.choices") is not None:
            piece = first_at(piece, "chunk")
        if isinstance(first_at(piece, "choices"), list):
            self._add_openai(piece)
        elif kind in _ANTHROPIC_EVENTS:
            self._add_anthropic(piece, kind)
        elif kind == "AIMessageChunk":
            self._add_langchain(piece)
        elif hasattr(piece, "component_info"):
            self._add_haystack(piece)
        elif kind in ("part_start", "part_delta"):
            part = first_at(piece, "part", "delta")
            if first_at(part, "part_kind", "part_delta_kind") == "text":
                self._note(first_at(part, "content", "content_delta"))
        elif isinstance(kind, str) and kind.startswith("response."):  # the last event has the whole response
            self._must_end = True
            self._note(first_at(piece, "delta") if kind == "response.output_text.delta" else None)
        else:
            return None
        self.id = first_at(piece, "id") or self.id
        return len(self._texts) > known

    def _note(self, content: Any, thought: Any = None, ending: object = None) -> None:
        if text := text_of(content):
            self._texts.append(text)
        if isinstance(thought, str):
            self._thoughts.append(thought)
        self._ending = ending or self._ending

    def _note_call(
        self, index: object, name: str | None, arguments: str | None, call_id: object = None
    ) -> None:
        call = self._calls[len(self._calls) - (not name) if index is None else index]
        call["name"], call["id"] = call["name"] or name or "", call.get("id") or call_id
        call["arguments"].append(arguments or "")

    def _note_usage(self, calls: list[ModelCall] | None, model: object, *, adds_up: bool = False) -> None:
        self._names["model"] = model or self._names["model"]
        for call in calls or ():
            for name in ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens"):
                before, now = getattr(self._usage, name, 0), getattr(call, name)
                setattr(call, name, before + now if adds_up else max(before, now))
            self._usage = call

    def _add_openai(self, chunk: Any) -> None:
        for choice in first_at(chunk, "choices"):
            if not first_at(choice, "index"):
                self._note(
                    first_at(choice, "delta.content") or first_at(choice, "delta.refusal", "text"),
                    first_at(choice, "delta.reasoning_content", "delta.reasoning"),
                    first_at(choice, "finish_reason"),
                )
                for call in first_at(choice, "delta.tool_calls") or ():
                    self._note_call(
                        *(first_at(call, p) for p in ("index", "function.name", "function.arguments", "id"))
                    )
        self._note_usage(model_calls_in(chunk), first_at(chunk, "model"))

    def _add_anthropic(self, event: Any, kind: str) -> None:
        self._must_end = True
        text = first_at(event, "delta.text", "content_block.text")
        self._note(text, first_at(event, "delta.thinking"), first_at(event, "delta.stop_reason"))
        name, arguments = first_at(event, "content_block.name"), first_at(event, "delta.partial_json")
        if name or arguments:
            self._note_call(first_at(event, "index"), name, arguments, first_at(event, "content_block.id"))
        usage = first_at(event, "message.usage" if kind == "message_start" else "usage")
        self._note_usage(model_calls_of(usage, None), first_at(event, "message.model"))

    def _add_langchain(self, chunk: Any) -> None:
        about = first_at(chunk, "response_metadata")
        ending = first_at(about, "finish_reason", "stop_reason", "done_reason") or first_at(
            chunk, "chunk_position"
        )
        self._note(first_at(chunk, "content"), first_at(chunk, "additional_kwargs.reasoning_content"))
        self._ending = self._ending or ending
        for call in first_at(chunk, "tool_call_chunks") or ():
            self._note_call(call.get("index"), call.get("name"), call.get("args"), call.get("id"))
        self._names["provider"] = first_at(about, "model_provider") or self._names["provider"]
        self._note_usage(model_calls_in(chunk), first_at(about, "model_name", "model"), adds_up=True)

    def _add_haystack(self, chunk: Any) -> None:
        self._note(chunk.content, first_at(chunk, "reasoning.reasoning_text"), chunk.finish_reason)
        for call in chunk.tool_calls or ():
            self._note_call(call.index, call.tool_name, call.arguments, call.id)
        self._note_usage(model_calls_in(chunk), first_at(chunk, "meta.model"))

    def parts(self) -> Parts:
        if self._must_end and not self._ending:
            raise RagpillError("the stream ended before the model's reply did")
        calls = [call | {"arguments": "".join(call["arguments"])} for call in self._calls.values()]
        parts = Parts(
            "".join(self._texts), tool_calls=calls or None, reasoning="".join(self._thoughts) or None
        )
        if usage := self._usage:
            usage.model, usage.provider = (n if isinstance(n, str) else None for n in self._names.values())
            parts.model_calls, parts.tokens_from = [usage], "reply"
        return ended(parts, self._ending)
