"""Tells a model's reasoning from its answer."""

import re
from typing import Any

from ragpill.common.json_path import first_at

_LEADING_BLOCK = re.compile(r"\s*<(think(?:ing)?)>(.*?)(?:</\1>\s*|\Z)", re.DOTALL | re.IGNORECASE)
# Some chat templates write the opening tag themselves, so that the reply has only the closing one.
_LONE_CLOSING_TAG = re.compile(r"</think>[ \t]*(?:\n\s*|\Z)")
THINKING_PARTS = ("thinking", "redacted_thinking", "reasoning", "reasoning_content")


def split_reasoning(output: Any) -> tuple[Any, str | None]:
    """The answer proper, and the reasoning before it, if there is any. `output` is plain data."""
    if isinstance(output, str):
        return _split_text(output) if "<" in output else (output, None)
    if isinstance(output, list) and any(_kind(part) in THINKING_PARTS for part in output):
        texts = (
            part if isinstance(part, str) else part.get("text") for part in output if _kind(part) == "text"
        )
        thoughts = (words_in(part) for part in output if _kind(part) in THINKING_PARTS)
        if all(_kind(part) for part in output) and any(
            _kind(part) == "text" or words_in(part) for part in output
        ):
            return "".join(text for text in texts if isinstance(text, str)), "\n".join(filter(None, thoughts))
    return output, None


def _split_text(text: str) -> tuple[str, str | None]:
    thoughts, at = [], 0
    while block := _LEADING_BLOCK.match(text, at):
        thoughts.append(block[2].strip())
        at = block.end()
    if thoughts:
        return text[at:], "\n".join(thoughts)
    closing = _LONE_CLOSING_TAG.search(text)
    if closing and "<think>" not in text[: closing.start()] and not text.count("```", 0, closing.start()) % 2:
        return text[closing.end() :], text[: closing.start()].strip()
    return text, None


def _kind(part: Any) -> Any:
    return "text" if isinstance(part, str) else part.get("type") if isinstance(part, dict) else None


def words_in(part: Any) -> str:
    """The text in a part of a message that holds reasoning."""
    if isinstance(part, str | None):
        return part or ""
    if isinstance(part, list):
        return "\n".join(map(words_in, part))
    return "".join(words_in(first_at(part, key)) for key in (*THINKING_PARTS, "text", "summary", "content"))
