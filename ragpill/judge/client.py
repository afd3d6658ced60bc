"""Asks the judge. The rubrics of one answer share a request, and cached rulings are not asked for again."""

import asyncio
from collections.abc import Iterable
from concurrent.futures import Future
from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b
from typing import Any

import msgspec
from pydantic_ai.messages import ModelMessage
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.output import OutputObjectDefinition

from ragpill.common.loops import in_the_background
from ragpill.common.plain import shorten, to_text
from ragpill.common.stopwatch import stopwatch_paused
from ragpill.judge.cache import RulingCache
from ragpill.judge.endpoint import Endpoint, LimitedModel
from ragpill.judge.faults import JudgeError
from ragpill.judge.judge_settings import JudgeSettings
from ragpill.judge.prompt import (
    PROMPT_VERSION,
    Material,
    Ruling,
    messages_for,
    read_reply,
    reply_schema,
)
from ragpill.results.answers import Usage, read_sources

_Rulings = dict[str, Ruling | Exception]  # by rubric
_BatchKey = tuple[int, Material, int]


class Judge:
    def __init__(self, settings: JudgeSettings, *, cache: bool | None = None) -> None:
        self.settings = settings
        self.endpoint = Endpoint(settings)
        self._cache = RulingCache() if (settings.cache if cache is None else cache) else None
        self._open: dict[_BatchKey, tuple[list[str], asyncio.Task[_Rulings]]] = {}
        self._under_way: set[Future[_Rulings]] = set()
        self._takes_schema = True

    @cached_property
    def model_name(self) -> str | None:
        model = self.settings.model
        return f"{model.system}:{model.model_name}" if isinstance(model, Model) else model

    @cached_property
    def version(self) -> str | None:
        """Names the judge's model, its prompt, and the settings that can change a ruling.

        It is stored with each judged check, so that a comparison can tell when only the judge changed.
        """
        changed = self.settings.model_dump(
            include={"temperature", "max_tokens", "batch_size"}, exclude_defaults=True
        )
        details = [f"prompt {PROMPT_VERSION}", *(f"{name} {value}" for name, value in changed.items())]
        return self.model_name and ", ".join([self.model_name, *details])

    def require(self) -> None:
        """Raise `UsageError` unless a judge is configured."""
        self.endpoint.connect()

    def as_model(self, usage: Usage) -> Model:
        self.require()
        return LimitedModel(self.endpoint, usage)

    async def rule(
        self, rubric: str, material: Material, usage: Usage, votes: int = 1
    ) -> list[Ruling | Exception]:
        """Returns a ruling or an error for each vote. What that costs is added to the answer's `usage`.

        All checks of an answer start in the same turn of the event loop. A batch is sent by a task that
        starts in the next turn, so by then it holds every rubric that they asked for straight away.
        """
        self.require()
        batches = []
        for vote in range(votes):
            key = id(usage), material, vote
            if key not in self._open:
                self._open[key] = [], asyncio.create_task(self._send_batch(key, usage))
            rubrics, sending = self._open[key]
            rubrics.append(rubric)
            batches.append(sending)
        with stopwatch_paused():
            return [(await asyncio.shield(sending))[rubric] for sending in batches]

    def rule_sync(self, rubric: str, material: Material, usage: Usage) -> Ruling | Exception:
        self.require()
        with stopwatch_paused():
            return self._start([rubric], material, 0, usage).result()[rubric]

    def abandon_requests(self) -> None:
        """Cancels the requests that are under way, so that a stopped run pays for nothing more."""
        for request in self._under_way.copy():
            request.cancel()

    async def _send_batch(self, key: _BatchKey, usage: Usage) -> _Rulings:
        rubrics = list(dict.fromkeys(self._open.pop(key)[0]))
        try:
            return await asyncio.wrap_future(self._start(rubrics, key[1], key[2], usage))
        except Exception as error:
            return dict.fromkeys(rubrics, error)

    def _start(self, rubrics: list[str], material: Material, vote: int, usage: Usage) -> Future[_Rulings]:
        request = in_the_background(self._decide(rubrics, material, vote, usage))
        self._under_way.add(request)
        request.add_done_callback(self._under_way.discard)
        return request

    async def _decide(self, rubrics: list[str], material: Material, vote: int, usage: Usage) -> _Rulings:
        shown = blake2b(
            msgspec.json.encode([self.endpoint.identity, self.version, material, vote]), digest_size=20
        )
        keys = {
            rubric: blake2b(to_text(rubric).encode(), key=shown.digest(), digest_size=20).hexdigest()
            for rubric in rubrics
        }
        found: _Rulings = {}
        for rubric in rubrics:
            if self._cache and (known := self._cache.get(keys[rubric])) is not None:
                found[rubric] = known
        asked_with: dict[str, int] = {}

        async def ask(wanted: list[str], size: int) -> None:
            groups = [wanted[at : at + size] for at in range(0, len(wanted), size)]
            for answers in await asyncio.gather(*(self._ask(group, material, usage) for group in groups)):
                for rubric, result in answers.items():
                    if self._cache and isinstance(result, Ruling):
                        result = self._cache.keep(keys[rubric], result)
                    found[rubric], asked_with[rubric] = result, len(answers)

        def worth_asking(how: str) -> list[str]:
            return [rubric for rubric in rubrics if getattr(found[rubric], "ask_again", None) == how]

        await ask([rubric for rubric in rubrics if rubric not in found], self.settings.batch_size)
        await ask(worth_asking("as it was"), self.settings.batch_size)
        # The last try sends each rubric alone, so that one that confuses the judge cannot spoil the others.
        await ask(worth_asking("as it was") + [r for r in worth_asking("alone") if asked_with[r] > 1], 1)
        return found

    async def _ask(self, rubrics: list[str], material: Material, usage: Usage) -> _Rulings:
        try:
            text = await self._reply(messages_for(material, rubrics), len(rubrics), usage)
        except JudgeError as error:
            return dict.fromkeys(rubrics, error)
        unreadable = JudgeError(
            f"the judge gave no readable verdict. Its reply: {shorten(text, 200)!r}",
            {"reply": text},
            ask_again="as it was",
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
                if error.status not in (400, 422):  # a server without `response_format` answers with these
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

    async def ask(
        self, rubric: str, *, answer: str | None = None, sources: Iterable[Any] | None = None
    ) -> Ruling:
        """Ask whether a statement is true of the answer. The ruling has `holds` and `reason`.

        Args:
            rubric: The statement.
            answer: Something to judge in place of the record's answer.
            sources: Documents to show the judge as well.
        """
        return _raising((await self.judge.rule(rubric, self._showing(answer, sources), self.usage))[0])

    def ask_sync(
        self, rubric: str, *, answer: str | None = None, sources: Iterable[Any] | None = None
    ) -> Ruling:
        """As `ask`, with the same arguments, for a function that is not async."""
        return _raising(self.judge.rule_sync(rubric, self._showing(answer, sources), self.usage))

    def _showing(self, answer: str | None, sources: Iterable[Any] | None) -> Material:
        return self.material._replace(
            answer=self.material.answer if answer is None else to_text(answer),
            sources=None if sources is None else tuple(source.text for source in read_sources(sources)),
        )


def _raising(found: Ruling | Exception) -> Ruling:
    if isinstance(found, Exception):
        raise found
    return found
