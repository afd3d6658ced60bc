"""The LLM judge: one per run, with its own limits, cache and token count."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from ragpill.common.forks import in_each_child
from ragpill.judge.client import BoundJudge, Judge
from ragpill.judge.judge_settings import JudgeSettings
from ragpill.judge.prompt import Material, Ruling

__all__ = ["BoundJudge", "Judge", "JudgeSettings", "Material", "Ruling", "current_judge", "judging"]

_of_this_run: ContextVar[Judge | None] = ContextVar("ragpill_judge", default=None)
_outside_runs: list[Judge] = []
in_each_child(_outside_runs.clear)  # a forked child must not use the parent's connections


@contextmanager
def judging(judge: Judge) -> Iterator[None]:
    token = _of_this_run.set(judge)
    try:
        yield
    finally:
        _of_this_run.reset(token)


def current_judge() -> Judge:
    """Returns the run's judge.

    Outside a run, as under plain pydantic-evals, all cases share a judge that is made from the environment.
    """
    if judge := _of_this_run.get():
        return judge
    settings = JudgeSettings()
    if not _outside_runs or _outside_runs[0].settings != settings or _outside_runs[0].endpoint.refusal:
        _outside_runs[:] = [Judge(settings)]
    return _outside_runs[0]
