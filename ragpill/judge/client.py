"""Puts the rubrics of one answer into one request, and asks nothing that the cache knows."""

import asyncio
from collections.abc import Coroutine, Iterable
from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b
from typing import Any

import msgspec
from pydantic_ai.messages import ModelMessage, ModelRequest, SystemPromptPart, UserPromptPart
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.output import OutputObjectDefinition

from ragpill.common.loops import on_service_loop, shared_loop
from ragpill.common.plain import shorten, to_text
from ragpill.judge.cache import RulingCache
from ragpill.judge.endpoint import Endpoint, JudgeError, LimitedModel
from ragpill.judge.judge_settings import JudgeSettings
from ragpill.judge.prompt import (
    INSTRUCTIONS,
    PROMPT_VERSION,
    Material,
    Ruling,
    prompt_for,
    read_reply,
    reply_schema,
)
from ragpill.results.answers import Usage, read_sources

_Batch = dict[str, "asyncio.Future[Ruling]"]  # by rubric
_BatchKey = tuple[int, Material, int, asyncio.AbstractEventLoop]
# How many turns of the loop a batch stays open after its last rubric arrived.
_QUIET_TURNS = 4


class Judge:
    def __init__(self, settings: JudgeSettings, *, cache: bool | None = None) -> None:
        self.settings = settings
        self.endpoint = Endpoint(settings)
        self._use_cache = settings.cache if cache is None else cache
        self._open: dict[_BatchKey, _Batch] = {}
        self._sending: set[asyncio.Task[None]] = set()
        self._takes_schema = True

    @cached_property
    def model_name(self) -> str | None:
        model = self.settings.model
        return f"{model.system}:{model.model_name}" if isinstance(model, Model) else model

    @cached_property
    def version(self) -> str | None:
        """Stored with each verdict, so that a comparison can tell when only the judge changed."""
        changed = self.settings.model_dump(
            include={"temperature", "max_tokens", "batch_size"}, exclude_defaults=True
        )
        details = [f"prompt {PROMPT_VERSION}", *(f"{name} {value}" for name, value in changed.items())]
        return self.model_name and ", ".join([self.model_name, *details])

    def require(self) -> None:
        """Raise `UsageError` unless a judge is configured."""
        _ = self.endpoint.identity

    def as_model(self, usage: Usage) -> Model:
        self.require()
        return LimitedModel(self.endpoint, usage)

    async def rule(self, rubric: str, material: Material, vote: int, usage: Usage) -> Ruling:
        """Rubrics that arrive together with the same `usage`, material and vote share a request."""
        self.require()
        loop = asyncio.get_running_loop()
        key = id(usage), material, vote, loop
        if key not in self._open:
            self._open[key] = {}
            sending = loop.create_task(self._close_and_send(key, usage))
            self._sending.add(sending)
            sending.add_done_callback(self._sending.discard)
        return await asyncio.shield(self._open[key].setdefault(rubric, loop.create_future()))

    async def _close_and_send(self, key: _BatchKey, usage: Usage) -> None:
        batch, size, quiet = self._open[key], 0, 0
        while quiet < _QUIET_TURNS:
            await asyncio.sleep(0)
            size, quiet = len(batch), quiet + 1 if len(batch) == size else 0
        del self._open[key]
        deciding = self._decide(list(batch), key[1], key[2], usage)
        found: dict[str, Ruling | Exception]
        try:
            is_home = asyncio.get_running_loop() is shared_loop("service")
            found = await (deciding if is_home else asyncio.wrap_future(on_service_loop(deciding)))
        except Exception as error:
            found = dict.fromkeys(batch, error)
        for rubric, result in found.items():
            if isinstance(result, Exception):
                batch[rubric].set_exception(result)
            else:
                batch[rubric].set_result(result)

    @cached_property
    def _cache(self) -> RulingCache | None:
        return RulingCache() if self._use_cache else None

    async def _decide(
        self, rubrics: list[str], material: Material, vote: int, usage: Usage
    ) -> dict[str, Ruling | Exception]:
        shown = blake2b(
            msgspec.json.encode([self.endpoint.identity, self.version, material, vote]), digest_size=20
        )
        keys = {
            rubric: blake2b(to_text(rubric).encode(), key=shown.digest(), digest_size=20).hexdigest()
            for rubric in rubrics
        }
        found: dict[str, Ruling | Exception] = {}
        for rubric in rubrics:
            if self._cache and (known := self._cache.get(keys[rubric])) is not None:
                found[rubric] = known
        unanswered = [rubric for rubric in rubrics if rubric not in found]
        # The last try asks each alone, so that one rubric that confuses the judge takes no other with it.
        for size in (self.settings.batch_size, self.settings.batch_size, 1):
            groups = [unanswered[at : at + size] for at in range(0, len(unanswered), size)]
            for answers in await asyncio.gather(*(self._ask(group, material, usage) for group in groups)):
                for rubric, result in answers.items():
                    if self._cache and isinstance(result, Ruling):
                        result = self._cache.keep(keys[rubric], result)
                    found[rubric] = result
            unanswered = [r for r in unanswered if getattr(found[r], "details", None) is not None]
        return found

    async def _ask(
        self, rubrics: list[str], material: Material, usage: Usage
    ) -> dict[str, Ruling | Exception]:
        request = ModelRequest(
            [SystemPromptPart(INSTRUCTIONS), UserPromptPart(prompt_for(material, rubrics))]
        )
        try:
            text = await self._reply([request], len(rubrics), usage)
        except JudgeError as error:
            return dict.fromkeys(rubrics, error)
        unreadable = JudgeError(
            f"the judge gave no readable verdict. Its reply: {shorten(text, 200)!r}", {"reply": text}
        )
        rulings = read_reply(text, len(rubrics))
        return {
            rubric: unreadable if ruling is None else ruling
            for rubric, ruling in zip(rubrics, rulings, strict=True)
        }

    async def _reply(self, messages: list[ModelMessage], count: int, usage: Usage) -> str:
        if self._takes_schema and self.endpoint.model.profile.get("supports_json_schema_output"):
            shape = OutputObjectDefinition(reply_schema(count), name="verdicts", strict=True)
            try:
                parameters = ModelRequestParameters(output_mode="native", output_object=shape)
                return (await self.endpoint.request(messages, parameters, usage)).text or ""
            except JudgeError as error:
                if error.status not in (400, 422):  # how servers without `response_format` say so
                    raise
        response = await self.endpoint.request(messages, ModelRequestParameters(), usage)
        self._takes_schema = False
        return response.text or ""


@dataclass
class BoundJudge:
    """What a function evaluator's `judge` parameter receives. It judges the record's answer by default."""

    judge: Judge
    material: Material
    usage: Usage

    def ask(
        self, rubric: str, *, answer: str | None = None, sources: Iterable[Any] | None = None
    ) -> Coroutine[Any, Any, Ruling]:
        material = self.material._replace(
            answer=self.material.answer if answer is None else to_text(answer),
            sources=None if sources is None else tuple(source.text for source in read_sources(sources)),
        )
        return self.judge.rule(rubric, material, 0, self.usage)

    def ask_sync(
        self, rubric: str, *, answer: str | None = None, sources: Iterable[Any] | None = None
    ) -> Ruling:
        return on_service_loop(self.ask(rubric, answer=answer, sources=sources)).result()
