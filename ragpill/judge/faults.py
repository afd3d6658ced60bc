"""The ways in which a judge's response can fail, other than by being unreadable."""

import re
from collections.abc import Sequence
from typing import Any, Literal

from pydantic_ai.messages import ModelMessage, ModelResponse

from ragpill.common.redaction import redact
from ragpill.errors import RagpillError

_MODERATION = re.compile(r"moderat|flagged|guardrail|content.?(filter|policy|management)", re.IGNORECASE)
# Each match is at least one token in any tokenizer, so counting matches gives a lower bound.
_AT_LEAST_A_TOKEN = re.compile(r"[A-Za-z]{1,16}|\d{1,3}|[^\W\d]{1,6}")
_SHORTEST_PROMPT_THAT_IS_CUT = 500
_CONTEXT_STEP = 1024


class JudgeError(RagpillError):
    """The judge gave no verdict.

    `details` holds its raw reply, if there was one. `ask_again` says what might still get a verdict:
    repeating the request "as it was", or asking about the rubric "alone".
    """

    def __init__(
        self,
        message: str,
        details: Any = None,
        status: int | None = None,
        ask_again: Literal["as it was", "alone"] | None = None,
    ) -> None:
        super().__init__(redact(message))
        self.details, self.status, self.ask_again = details, status, ask_again


def is_about_moderation(error: BaseException) -> bool:
    return _MODERATION.search(str(error)) is not None


def may_be_a_context_size(tokens: int) -> bool:
    """Whether a prompt's token count is so near a multiple of 1,024 that the server may have cut it.

    Ollama cuts a long prompt to its context size or to half of it, give or take a few tokens.
    """
    return tokens > _CONTEXT_STEP / 2 and (tokens + 1) % _CONTEXT_STEP <= 4


def prompt_was_cut(read: int) -> JudgeError:
    return JudgeError(
        f"the judge read only {read:,} tokens of a longer prompt, so its server cut the prompt short. "
        "Raise its context size (for Ollama, OLLAMA_CONTEXT_LENGTH)"
    )


def refuse_if_incomplete(messages: Sequence[ModelMessage], response: ModelResponse) -> None:
    """Raise if the judge did not read all of the prompt, or did not write all of its reply."""
    details = {"reply": response.text or ""}
    if response.finish_reason == "length":
        raise JudgeError(
            "the judge's reply was cut off at its token limit (finish_reason 'length'). "
            "Raise RAGPILL_JUDGE_MAX_TOKENS, or the server's context size",
            details,
            ask_again="alone",
        )
    if response.finish_reason == "content_filter":
        message = "the judge's reply was stopped by a content filter (finish_reason 'content_filter')"
        raise JudgeError(message, details, ask_again="alone")
    texts = (getattr(part, "content", None) for message in messages for part in message.parts)
    least = sum(len(_AT_LEAST_A_TOKEN.findall(text)) for text in texts if isinstance(text, str))
    read = response.usage.input_tokens
    if least >= _SHORTEST_PROMPT_THAT_IS_CUT and 0 < read < 0.8 * least:
        raise prompt_was_cut(read)
