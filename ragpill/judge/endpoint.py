"""The judge's model, with the limits and retries that every request to it goes through."""

import asyncio
import math
import time
from copy import copy
from dataclasses import replace
from functools import cached_property
from typing import Any

from pydantic_ai.direct import model_request
from pydantic_ai.exceptions import (
    ModelAuthenticationError,
    ModelEmptyResponseError,
    ModelInvalidResponseError,
    ModelQuotaExceededError,
    UnexpectedModelBehavior,
    UserError,
)
from pydantic_ai.messages import ModelMessage, ModelResponse, UserPromptPart
from pydantic_ai.models import Model, ModelRequestParameters, infer_model
from pydantic_ai.models.wrapper import WrapperModel
from pydantic_ai.providers import Provider, infer_provider, infer_provider_class
from pydantic_ai.settings import ModelSettings
from tenacity import AsyncRetrying

from ragpill.common.loops import in_the_background
from ragpill.common.plain import shorten, to_plain
from ragpill.common.redaction import keep_secret, keep_secrets_within
from ragpill.common.retrying import even_pace, retry_policy, status_of
from ragpill.common.stopwatch import stopwatch_paused
from ragpill.errors import RagpillError, StopRun, UsageError, describe_error
from ragpill.judge.faults import (
    JudgeError,
    is_about_moderation,
    may_be_a_context_size,
    prompt_was_cut,
    refuse_if_incomplete,
)
from ragpill.judge.judge_settings import JudgeSettings
from ragpill.judge.prompt import Material, messages_for
from ragpill.results.answers import Usage

# No reply contains these tags, so pydantic-ai leaves the real thinking tags in the text. It would otherwise
# drop a tag that is never closed, which would make a draft look like the reply.
_NO_THINKING_TAGS = ("<\0>", "</\0>")
# For this long after a request was accepted, a 403 is taken to be about its input and not about the key.
_KEY_IS_TRUSTED_SECONDS = 30
_PADDING = "\n\n(This is the end of the request.)"


class Endpoint:
    def __init__(self, settings: JudgeSettings) -> None:
        self.settings = settings
        self.refusal: StopRun | None = None
        self._accepted_at = -math.inf
        self._probing = asyncio.Lock()
        self._slots = asyncio.Semaphore(settings.concurrency)
        self._pace = even_pace(settings.requests_per_minute)
        self._key = settings.api_key.get_secret_value().strip() if settings.api_key else None
        keep_secret(self._key or "")
        keep_secrets_within(settings.base_url or "")

    def connect(self) -> None:
        """Makes the client now, so that its imports finish before other threads could see them half done."""
        _ = self.identity, self.model

    @cached_property
    def identity(self) -> tuple[Any, ...]:
        """Which model answers, and where. Raises `UsageError` if the settings name none that can work."""
        settings = self.settings
        if settings.model is None:
            raise UsageError(
                "a check needs the LLM judge, but none is configured. Set RAGPILL_JUDGE_MODEL "
                "(such as openai:gpt-4o-mini) and RAGPILL_JUDGE_API_KEY, and for an OpenAI-compatible "
                "server of your own RAGPILL_JUDGE_BASE_URL."
            )
        if settings.base_url and isinstance(settings.model, str):
            if not settings.base_url.startswith(("http://", "https://")):
                raise UsageError("RAGPILL_JUDGE_BASE_URL must start with http:// or https://.")
            return settings.model, settings.base_url.rstrip("/")
        return self.model.system, self.model.model_name, self.model.base_url, to_plain(self.model.settings)

    @cached_property
    def model(self) -> Model:
        model = copy(self._configured_model())
        vars(model)["profile"] = {**model.profile, "thinking_tags": _NO_THINKING_TAGS}
        return model

    def _configured_model(self) -> Model:
        name, base_url = self.settings.model, self.settings.base_url
        assert name is not None
        if not isinstance(name, str):
            return name
        try:
            if base_url:
                from pydantic_ai.models.openai import OpenAIChatModel
                from pydantic_ai.providers.openai import OpenAIProvider

                # A key is always passed, or the client would send OPENAI_API_KEY to this other host.
                provider = OpenAIProvider(base_url=base_url, api_key=self._key or "none")
                model: Model = OpenAIChatModel(name.removeprefix("openai:"), provider=provider)
            else:
                model = infer_model(name, self._provider)
        except (UserError, ImportError, ValueError) as error:
            raise UsageError(
                f"cannot use the judge {name!r} (RAGPILL_JUDGE_MODEL, RAGPILL_JUDGE_API_KEY): {error}"
            ) from None
        if hasattr(client := getattr(model, "client", None), "max_retries"):
            client.max_retries = 0  # type: ignore[union-attr]  # its own retries would get round the limits
        return model

    def _provider(self, name: str) -> Provider[Any]:
        provider_class: Any = infer_provider_class(name)
        return provider_class(api_key=self._key) if self._key else infer_provider(name)

    async def request(
        self,
        messages: list[ModelMessage],
        parameters: ModelRequestParameters,
        usage: Usage,
        model_settings: ModelSettings | None = None,
    ) -> ModelResponse:
        """Sends a request within the limits, with retries. Await it only on the background loop."""
        chosen: Any = self.settings.model_dump(include={"temperature", "max_tokens"}, exclude_none=True)
        chosen = {**(model_settings or {}), **chosen}
        try:
            response = await self._send_with_retries(messages, parameters, chosen, usage)
            if may_be_a_context_size(read := response.usage.input_tokens):
                # The server may have cut the prompt, so a longer one is sent as a test. If the server reports
                # the same number of tokens for both, it has cut them both.
                longer = [*map(_padded, messages)]
                again = await self._send_with_retries(longer, parameters, chosen, usage)
                if again.usage.input_tokens == read:
                    raise prompt_was_cut(read)
        except (StopRun, UsageError, JudgeError):
            raise
        except Exception as error:
            raise await self._explained(error, chosen, usage) from None
        refuse_if_incomplete(messages, response)
        return response

    async def _send_with_retries(
        self, messages: list[ModelMessage], parameters: ModelRequestParameters, chosen: Any, usage: Usage
    ) -> ModelResponse:
        async for attempt in AsyncRetrying(**retry_policy(self.settings.retries)):
            with attempt:
                response = await self._send(messages, parameters, chosen)
        self._accepted_at, used = time.monotonic(), response.usage
        usage.add(Usage(1, used.input_tokens, used.output_tokens, used.total_tokens, self._cost(response)))
        return response

    async def _send(
        self, messages: list[ModelMessage], parameters: ModelRequestParameters, chosen: Any
    ) -> ModelResponse:
        async with self._slots:
            if self._pace and not self.refusal:
                await self._pace.acquire()
            if self.refusal:
                raise self.refusal
            try:
                async with asyncio.timeout(self.settings.timeout):
                    return await model_request(
                        self.model,
                        messages,
                        model_settings=chosen,
                        model_request_parameters=parameters,
                        instrument=False,
                    )
            except TimeoutError:
                raise ConnectionError(f"no reply within {self.settings.timeout:g} s") from None

    async def _explained(self, error: Exception, chosen: Any, usage: Usage) -> RagpillError:
        """Makes a `JudgeError` for this request, or a `StopRun` if all other requests would fail too."""
        message, status = shorten(describe_error(error), 400), status_of(error)
        if isinstance(error, ModelEmptyResponseError | ModelInvalidResponseError | UnexpectedModelBehavior):
            return JudgeError(
                f"the judge gave no readable verdict: {message}", {"reply": message}, None, "as it was"
            )
        is_moderated = status in (400, 403) and is_about_moderation(error)
        if is_moderated or (status == 403 and await self._accepts_harmless_input(chosen, usage)):
            return JudgeError(f"the judge refused to read this input: {message}", ask_again="alone")
        if status in (401, 403, 404) or isinstance(error, ModelAuthenticationError | ModelQuotaExceededError):
            self.refusal = self.refusal or StopRun(
                f"the judge refused the request ({shorten(str(error), 300)}). "
                "Check RAGPILL_JUDGE_API_KEY, RAGPILL_JUDGE_MODEL and RAGPILL_JUDGE_BASE_URL"
            )
            return self.refusal
        return JudgeError(f"the judge could not be asked: {message}", status=status)

    async def _accepts_harmless_input(self, chosen: Any, usage: Usage) -> bool:
        """Tests whether the key still works.

        A 403 may be about the key or about one input, and servers seldom say which.
        """
        async with self._probing:
            if time.monotonic() - self._accepted_at < _KEY_IS_TRUSTED_SECONDS:
                return True
            try:
                await self._send_with_retries(
                    messages_for(Material("Hello."), ["The answer is a greeting."]),
                    ModelRequestParameters(),
                    chosen,
                    usage,
                )
            except Exception:
                return False
            return True

    def _cost(self, response: ModelResponse) -> float | None:
        if self.settings.base_url:
            return None  # a model's list price says nothing of what this server charges
        try:
            return float(response.cost().total_price)
        except (LookupError, ValueError):
            return None


def _padded(message: Any) -> Any:
    """Makes the user's text longer. It adds no second user message, which some chat templates refuse."""
    parts: list[Any] = [*message.parts]
    for at, part in enumerate(parts):
        if isinstance(part, UserPromptPart):
            content = part.content + _PADDING if isinstance(part.content, str) else [*part.content, _PADDING]
            parts[at] = replace(part, content=content)
    return replace(message, parts=parts)


class LimitedModel(WrapperModel):
    """The judge's model, for code that makes its own requests, such as pydantic-evals' judges."""

    def __init__(self, endpoint: Endpoint, usage: Usage) -> None:
        super().__init__(endpoint.model)
        self._endpoint, self._usage = endpoint, usage

    async def request(
        self,
        messages: list[ModelMessage],
        model_settings: ModelSettings | None,
        model_request_parameters: ModelRequestParameters,
    ) -> ModelResponse:
        request = self._endpoint.request(messages, model_request_parameters, self._usage, model_settings)
        with stopwatch_paused():
            return await asyncio.wrap_future(in_the_background(request))
