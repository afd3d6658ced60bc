"""`HttpTask`, which asks an app that is served over HTTP."""

import os
import re
from collections.abc import Mapping
from contextlib import closing
from functools import cached_property
from http.cookiejar import CookieJar, DefaultCookiePolicy
from typing import Any, Self

import httpx2
from pydantic import SecretStr
from pydantic_settings import SettingsConfigDict

from ragpill.common.json_path import MISSING, first_at, value_at
from ragpill.common.plain import digest, shorten
from ragpill.common.redaction import keep_secret, keep_secrets_within, masked_params, redact
from ragpill.common.secret_names import is_secret
from ragpill.errors import RagpillError, UsageError
from ragpill.results.answers import Answer, Usage
from ragpill.results.returned import Parts, Paths
from ragpill.results.returned.chunks import Joiner
from ragpill.results.returned.events import pieces_of
from ragpill.results.returned.messages import model_calls_in, reply_in
from ragpill.results.returned.unpacking import AnswerInParts, amount
from ragpill.running.tasks.streams import join_pieces
from ragpill.running.tasks.templates import Template
from ragpill.settings import EnvSettings

_HEADER_WITH_A_KEY = re.compile(
    r"key|token|secret|passw|auth|cookie|credential|session|jwt|signature", re.IGNORECASE
)
_OPENAI_ANSWER = "choices.0.message.content"
_OPENAI_TOOL_CALLS = "choices.0.message.tool_calls?"


class HttpTask:
    """POSTs each question to a service that answers in JSON, or with server-sent events.

    Args:
        url: The service's address.
        body: The request as JSON data, in which `{{question}}`, `{{history}}`, `{{messages}}` and
            `{{input.NAME}}` are replaced. The default is `{"question": "{{question}}"}`.
        answer_path: The dotted path to the answer in the reply, such as `choices.0.message.content`.
        sources_path: The path to the sources. By default, a list under `sources` is used if there is one.
        tool_calls_path: The path to the tool calls.
        headers: Headers to send with each request. Those named like a key are masked in what is stored.
    """

    def __init__(
        self,
        url: str,
        *,
        body: Any = None,
        answer_path: str = "answer",
        sources_path: str | None = None,
        tool_calls_path: str | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        try:
            self._url = httpx2.URL(url)
        except httpx2.InvalidURL as error:
            raise UsageError(f"the task's URL is not valid: {error}") from None
        if self._url.scheme not in ("http", "https") or not self._url.host:
            raise UsageError("the task's URL must start with http:// or https:// and name a host.")
        self._body = {"question": "{{question}}"} if body is None else body
        self.request_template = Template(self._body)
        self._paths = answer_path, sources_path, tool_calls_path
        self._headers = {name: value.strip() for name, value in (headers or {}).items()}
        self.address = str(self._url.copy_with(userinfo=b"", query=None, fragment=None))
        query = {
            key: value
            for key, value in self._url.params.items()
            if not (is_secret(key, "") or key.lower() in ("key", "code", "sig"))
        }
        self.task_name = f"{self.address}#{digest(self._body, self._paths, query)}"
        self._keep_secrets()

    @classmethod
    def openai(
        cls,
        url: str,
        model: str,
        *,
        headers: Mapping[str, str] | None = None,
        sources_path: str | None = None,
        fields: Mapping[str, Any] | None = None,
    ) -> Self:
        """Make a task for an OpenAI-compatible server.

        Args:
            url: The server's base URL, such as `http://127.0.0.1:8080/v1`.
            model: The model to ask.
            headers: Headers to send with each request.
            sources_path: The dotted path to the sources in the reply.
            fields: More fields for each request, such as `{"temperature": 0}`.
        """
        address = httpx2.URL(url)
        path = address.path.rstrip("/").removesuffix("/chat/completions") + "/chat/completions"
        return cls(
            str(address.copy_with(path=path)),
            body={"model": model, "messages": "{{messages}}", **(fields or {})},
            answer_path=_OPENAI_ANSWER,
            sources_path=sources_path,
            tool_calls_path=_OPENAI_TOOL_CALLS,
            headers=headers,
        )

    def _keep_secrets(self) -> None:
        for name, value in self._headers.items():
            if _HEADER_WITH_A_KEY.search(name):
                keep_secret(re.sub(r"^(Bearer|Basic|Token) ", "", value))
        keep_secrets_within(str(self._url))
        masked_params(self._body)  # registers any keys in the body, so that they are masked later

    @cached_property
    def _client(self) -> httpx2.Client:
        # The runner limits time and concurrency, so the client does not. Cookies are refused, because a
        # session would carry state from one attempt to the next.
        limits = httpx2.Limits(max_connections=None, max_keepalive_connections=None)
        jar = CookieJar(DefaultCookiePolicy(allowed_domains=[]))
        return httpx2.Client(headers=self._headers, timeout=None, limits=limits, cookies=jar)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_client"}

    def __call__(
        self, question: Any, /, history: list[dict[str, Any]] | None = None, **inputs: Any
    ) -> Answer:
        body = self.request_template.filled(question, history or [], inputs)
        request = self._client.build_request("POST", self._url, json=body)
        with closing(self._client.send(request, stream=True)) as response:
            if (
                response.is_success
                and "text/event-stream" in response.headers.get("content-type", "").lower()
            ):
                return self._answer(self._joined(response))
            response.read()
        if not response.is_success:
            message = f"{self.address} answered {response.status_code}: {_excerpt(response)}"
            raise httpx2.HTTPStatusError(message, request=response.request, response=response)
        try:
            reply = response.json()
        except ValueError:
            raise RagpillError(f"{self.address} did not answer in JSON: {_excerpt(response)}") from None
        return self._answer(self._parts(reply, response))

    def _parts(self, reply: Any, response: httpx2.Response) -> Parts:
        answer_path, sources_path, tool_calls_path = self._paths
        parts = reply_in(reply)
        if not (parts and answer_path in ("answer", _OPENAI_ANSWER)):
            answer = self._read(reply, answer_path, response)
            if answer is None and not self._read(reply, tool_calls_path, response):
                raise RagpillError(f"the reply's {answer_path!r} is null: {_excerpt(response)}")
            around = parts or Parts("", model_calls=model_calls_in(reply))
            parts = around.with_answer(reply_in(answer) or Parts("" if answer is None else answer))
        if sources_path:
            parts.sources = self._read(reply, sources_path, response)
        elif isinstance(found := value_at(reply, "sources"), list):
            parts.sources = found
        if tool_calls_path and tool_calls_path != _OPENAI_TOOL_CALLS:
            parts.tool_calls = self._read(reply, tool_calls_path, response)
        if type(tokens := value_at(reply, "usage.total_tokens")) is int and tokens:
            parts.usage = Usage(total_tokens=tokens, cost=amount(value_at(reply, "usage.cost")))
        return parts

    def _joined(self, response: httpx2.Response) -> Parts:
        answer_path, sources_path, _ = self._paths
        paths = Paths(None if answer_path == _OPENAI_ANSWER else answer_path, sources_path)
        return join_pieces(pieces_of(response), Joiner(None, paths))

    def _answer(self, parts: Parts) -> Answer:
        # A reply with no tool calls usually proves nothing, since the server may have run tools of its own.
        # It counts as "no tools were called" only if the request offered tools.
        if parts.tool_calls is None and first_at(
            self.request_template.body, "tools.0.function", "tools.0.name"
        ):
            parts.tool_calls = []
        parts.wrapper = "Answer"
        return AnswerInParts(parts)

    def _read(self, reply: Any, path: str | None, response: httpx2.Response) -> Any:
        if path is None:
            return None
        value = value_at(reply, path.removesuffix("?"))
        if value is MISSING and not path.endswith("?"):
            raise RagpillError(f"the reply has nothing at {path!r}: {_excerpt(response)}")
        return None if value is MISSING else value


def headers_from_environment(specs: list[str]) -> dict[str, str]:
    """Each spec is `HEADER=VARIABLE`. `RAGPILL_TASK_API_KEY`, if set, is sent as a bearer token."""
    key = _TaskSettings().api_key
    headers = {"Authorization": f"Bearer {key.get_secret_value()}"} if key else {}
    for spec in specs:
        name, _, variable = spec.partition("=")
        if not os.environ.get(variable):
            # The message does not quote what was typed, since that may be the key itself.
            raise UsageError("--header takes HEADER=VARIABLE, and that environment variable must be set.")
        headers[name.strip()] = os.environ[variable]
    return headers


class _TaskSettings(EnvSettings):
    model_config = SettingsConfigDict(env_prefix="RAGPILL_TASK_")

    api_key: SecretStr | None = None


def _excerpt(response: httpx2.Response) -> str:
    return shorten(redact(response.text), 300)
