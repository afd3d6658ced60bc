"""The LLM judge: one per run, with its own limits, cache and token count."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from ragpill.judge.client import BoundJudge, Judge
from ragpill.judge.judge_settings import JudgeSettings
from ragpill.judge.prompt import Material, Ruling

__all__ = ["BoundJudge", "Judge", "JudgeSettings", "Material", "Ruling", "current_judge", "judging"]

_of_this_run: ContextVar[Judge | None] = ContextVar("ragpill_judge", default=None)
_outside_runs: Judge | None = None


@contextmanager
def judging(judge: Judge) -> Iterator[None]:
    token = _of_this_run.set(judge)
    try:
        yield
    finally:
        _of_this_run.reset(token)


def current_judge() -> Judge:
    """The run's judge. Under plain pydantic-evals, one from the environment that all cases share."""
    global _outside_runs
    if judge := _of_this_run.get():
        return judge
    settings = JudgeSettings()
    if _outside_runs is None or _outside_runs.settings != settings or _outside_runs.endpoint.refusal:
        _outside_runs = Judge(settings)
    return _outside_runs
